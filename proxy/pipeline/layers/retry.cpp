#include "proxy/pipeline/layers/retry.hpp"

#include "policies/retry/retry_state.hpp"

namespace backstop {
namespace {

Setback setback_of(const Outcome& outcome, const RetryPolicy& policy) {
  if (const auto* response = std::get_if<Response>(&outcome)) return classify(response->error, policy.statuses);
  const auto& failure = std::get<Failure>(outcome);
  return classify(failure.cause, failure.sent, failure.hold);
}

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

void name_upstream(const Call& call, const AttemptPlan& plan, Response& response) {
  if (call.route().upstreams.size() > 1) response.headers.set("Backstop-Upstream", call.upstream(plan.upstream).url());
}

Response give_up(Call& call, const AttemptPlan& plan, Outcome outcome, const Setback& setback, Stop stop) {
  Response response;
  if (const auto* failure = std::get_if<Failure>(&outcome)) {
    call.trace.error = failure->detail;
    response = error_response(call.dialect(), problem_of(*failure), stop.reason);
  } else {
    response = std::get<Response>(std::move(outcome));
    response.gave_up = stop.reason;
    name_upstream(call, plan, response);
  }
  response.may_have_acted = call.may_have_acted();
  if (setback.hint && (setback.held_back() || response.error.hint_in_body)) {
    response.headers.set("Retry-After", std::to_string(seconds_rounded_up(*setback.hint)));
  }
  if (!stop.stops_sdk) return response;

  response.headers.set("x-should-retry", "false");
  if (const int status = final_status(call.policy().retry, response.status); status != response.status) {
    response.headers.set("Backstop-Original-Status", std::to_string(std::exchange(response.status, status)));
    response.reason.clear();
  }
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
    if (is_success(outcome)) {
      name_upstream(call, plan, std::get<Response>(outcome));
      co_return std::get<Response>(std::move(outcome));
    }

    const Setback setback = setback_of(outcome, policy);
    if (!state) state.emplace(call.policy(), call.may_fall_back() ? call.route().upstreams.size() : 1);
    RetryDecision decision = state->decide(setback, situation_of(call, plan, last_attempt - call.attempts_made()));
    if (std::holds_alternative<TryAgain>(decision) && !setback.held_back() && !budget_->try_spend(policy.budget)) {
      decision = Stop{GaveUp::budget_exhausted};
    }
    if (const auto* stop = std::get_if<Stop>(&decision))
      co_return give_up(call, plan, std::move(outcome), setback, *stop);

    outcome = Failure{};  // the wait should hold neither the answer nor its connection
    const TryAgain next = std::get<TryAgain>(decision);
    plan.upstream = next.upstream;
    if (!setback.held_back()) plan.role = AttemptRecord::Role::retry;
    if (next.wait_uses_attempt) --last_attempt;
    co_await call.wait(next.wait, next.reason);
  }
}

}  // namespace backstop
