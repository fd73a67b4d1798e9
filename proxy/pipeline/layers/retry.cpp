#include "proxy/pipeline/layers/retry.hpp"

#include "policies/retry/retry_state.hpp"

namespace backstop {
namespace {

Situation situation_of(Call& call, const AttemptPlan& plan, int attempts_left) {
  return {.now = now(),
          .deadline = call.deadline(),
          .sdk_deadline = call.caller.listens_until(),
          .attempts_made = call.attempts_made(),
          .attempts_left = attempts_left,
          .repeatable = call.repeatable(),
          .keyed = call.admission.key && !plan.body,
          .draw = Loop::current().draw()};
}

Response give_up(Call& call, Outcome outcome, const Verdict& verdict, Stop stop) {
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

Task<Response> RetryLoop::run(Call& call, AttemptPlan plan) {
  const RetryPolicy& policy = call.policy().retry;
  budget_->count_call();
  int last_attempt =
      call.attempts_made() + attempt_allowance(policy, call.request.headers.get("x-stainless-retry-count"));

  for (std::optional<RetryState> state;;) {
    plan.spare_attempts = last_attempt - call.attempts_made() - 1;
    Outcome outcome = co_await next_->send(call, plan);
    const Verdict verdict = verdict_of(outcome);
    if (!verdict.failed()) co_return std::get<Response>(std::move(outcome));

    if (!state) state.emplace(call.policy(), call.may_fall_back() ? call.route().upstreams.size() : 1);
    RetryDecision decision = state->decide(verdict, situation_of(call, plan, last_attempt - call.attempts_made()));
    if (std::holds_alternative<TryAgain>(decision) && !verdict.held_back() && !budget_->try_spend(policy.budget)) {
      decision = Stop{GaveUp::budget_exhausted};
    }
    if (const auto* stop = std::get_if<Stop>(&decision)) co_return give_up(call, std::move(outcome), verdict, *stop);

    outcome = Failure{};  // the wait should hold neither the answer nor its connection
    const TryAgain next = std::get<TryAgain>(decision);
    plan.upstream = next.upstream;
    if (!verdict.held_back()) plan.role = AttemptRecord::Role::retry;
    if (next.wait_uses_attempt) --last_attempt;
    co_await call.wait(next.wait, next.reason);
  }
}

}  // namespace backstop
