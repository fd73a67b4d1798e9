#include "proxy/pipeline/layers/retry.hpp"

#include "policies/retry/retry_state.hpp"

namespace backstop {
namespace {

Situation situation_of(Call& call, const AttemptPlan& plan, int attempts_left, bool is_extra) {
  return {.now = now(),
          .deadline = call.deadline(),
          .sdk_deadline = call.caller.timer().fires_at(),

          .attempts_left = attempts_left,
          .repeatable = call.repeatable() && (!plan.body || call.is_repeatable_with(*plan.body)),
          .keyed = call.admission.key && !plan.body,
          .is_extra = is_extra,
          .draw = Loop::current().draw()};
}

Candidates candidates_for(Call& call, const AttemptPlan& plan) {
  // A paused turn lives in the account where it began.
  return {call.route().upstreams.size(), plan.upstream, !plan.body && call.may_fall_back()};
}

Response give_up(Call& call, Outcome outcome, Stop stop) {
  const Verdict verdict = verdict_of(outcome);
  const auto* failure = std::get_if<Failure>(&outcome);
  if (failure != nullptr) call.trace.error = failure->detail;
  Response response = failure == nullptr ? std::get<Response>(std::move(outcome))
                                         : error_response(call.dialect(), problem_of(*failure), stop.reason);
  response.verdict = verdict;
  response.gave_up = {stop.reason, stop.stops_sdk, call.may_have_acted()};
  if (stop.stops_sdk) response.gave_up->final_status = final_status(call.policy().retry, response.status);
  return response;
}

}  // namespace

Task<Response> RetryLoop::handle(Call& call) {
  const auto& hung = call.earlier.hung_upstream;
  const std::size_t first = hung && call.may_fall_back() ? (*hung + 1) % call.route().upstreams.size() : 0;
  return run(call, {.upstream = first}, call.earlier.attempts);
}

Task<Response> RetryLoop::run(Call& call, AttemptPlan plan, int used) {
  const RetryPolicy& policy = call.policy().retry;
  budget_->count_call();
  int last_attempt = call.attempts_made() + std::max(1, policy.max_attempts - used);

  std::optional<Outcome> primarys;  // its latest failure, while a fallback is tried
  for (std::optional<RetryState> state;;) {
    plan.spare_attempts = last_attempt - call.attempts_made() - 1;
    Outcome outcome = co_await next_->send(call, plan);
    const Verdict verdict = verdict_of(outcome);
    if (!verdict.failed()) co_return std::get<Response>(std::move(outcome));

    if (!state) state.emplace(call.policy(), candidates_for(call, plan));
    RetryDecision decision = state->decide(
        verdict, situation_of(call, plan, last_attempt - call.attempts_made(), used >= policy.max_attempts));
    if (std::holds_alternative<TryAgain>(decision) && !verdict.held_back() && !budget_->try_spend(policy.budget)) {
      decision = Stop{GaveUp::budget_exhausted, false};
    }
    if (const auto* stop = std::get_if<Stop>(&decision)) {
      co_return give_up(call, std::move(stop->hides_primary && primarys ? *primarys : outcome), *stop);
    }

    const TryAgain next = std::get<TryAgain>(decision);
    const auto* failure = std::get_if<Failure>(&outcome);
    plan.needs_new_connection = failure != nullptr && failure->sent;
    const bool holds_connection = failure == nullptr && std::get<Response>(outcome).stream;
    if (plan.upstream == 0 && next.upstream != 0 && !holds_connection) primarys = std::move(outcome);
    outcome = Failure{};  // the wait should not hold the answer's connection
    plan.upstream = next.upstream;
    if (!verdict.held_back()) plan.role = AttemptRecord::Role::retry;
    if (next.wait_uses_attempt) --last_attempt;
    co_await call.wait(next.wait, next.reason);
  }
}

}  // namespace backstop
