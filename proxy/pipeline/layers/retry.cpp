// The retry loop. What it returns is committed: no layer below can reach the client.
#include "policies/retry/retry_state.hpp"
#include "proxy/pipeline/chain.hpp"

namespace backstop {
namespace {

Setback setback_of(const Outcome& outcome, const RetryPolicy& policy) {
  if (const auto* response = std::get_if<Response>(&outcome)) return classify(response->error, policy.statuses);
  const auto& failure = std::get<Failure>(outcome);
  return classify(failure.cause, failure.sent, failure.hold);
}

Situation situation_of(Call& call) {
  return {now(),
          call.deadline(),
          call.caller.listens_until(),
          static_cast<int>(call.trace.attempts.size()),
          call.attempts_left,
          call.repeatable(),
          call.admission.key && !call.continuation,
          Loop::current().draw()};
}

void name_upstream(const Call& call, Response& response) {
  if (call.route().upstreams.size() > 1) response.headers.set("Backstop-Upstream", call.upstream().url());
}

Response give_up(Call& call, Outcome outcome, const Setback& setback, Stop stop) {
  Response response;
  if (const auto* failure = std::get_if<Failure>(&outcome)) {
    call.trace.error = failure->detail;
    response = error_response(call.dialect(), problem_of(*failure), stop.reason);
  } else {
    response = std::get<Response>(std::move(outcome));
    response.gave_up = stop.reason;
    name_upstream(call, response);
  }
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

class Retry final : public Handler {
 public:
  Retry(HandlerPtr next, std::shared_ptr<SharedBudget> budget) : next_(std::move(next)), budget_(std::move(budget)) {}

  Task<Outcome> handle(Call& call) override {
    const RetryPolicy& policy = call.policy().retry;
    budget_->count_call();
    call.attempts_left = attempt_allowance(policy, call.request.headers.get("x-stainless-retry-count"));
    std::optional<RetryState> state;

    for (;;) {
      Outcome outcome = co_await next_->handle(call);
      if (is_success(outcome)) {
        name_upstream(call, std::get<Response>(outcome));
        co_return std::move(outcome);
      }

      const Setback setback = setback_of(outcome, policy);
      call.may_have_acted = call.may_have_acted || setback.may_have_acted;
      if (!state) state.emplace(call.policy(), call.may_fall_back() ? call.route().upstreams.size() : 1);
      RetryDecision decision = state->decide(setback, situation_of(call));
      if (std::holds_alternative<TryAgain>(decision) && !setback.held_back() && !budget_->try_spend(policy.budget)) {
        decision = Stop{GaveUp::budget_exhausted};
      }
      if (const auto* stop = std::get_if<Stop>(&decision)) {
        Response response = give_up(call, std::move(outcome), setback, *stop);
        response.may_have_acted = call.may_have_acted;
        co_return std::move(response);
      }

      outcome = Failure{};  // the wait should hold neither the answer nor its connection
      const TryAgain next = std::get<TryAgain>(decision);
      call.upstream_index = next.upstream;
      if (!setback.held_back()) call.next_role = AttemptRecord::Role::retry;
      if (next.wait_uses_attempt) --call.attempts_left;
      co_await call.wait(next.wait, next.reason);
    }
  }

 private:
  HandlerPtr next_;
  std::shared_ptr<SharedBudget> budget_;
};

}  // namespace

HandlerPtr retry_layer(HandlerPtr next, std::shared_ptr<SharedBudget> budget) {
  return std::make_unique<Retry>(std::move(next), std::move(budget));
}

}  // namespace backstop
