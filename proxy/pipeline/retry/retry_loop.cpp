#include "proxy/pipeline/retry/retry_loop.hpp"

#include "policies/requests/side_effects.hpp"
#include "policies/retry/retry_state.hpp"
#include "proxy/pipeline/attempt/pick.hpp"

namespace backstop {
namespace {

Situation situation_of(Call& call, const AttemptPlan& plan, int attempts_left, bool is_extra) {
  return {.now = now(),
          .deadline = call.deadline(),
          .sdk_deadline = call.caller.timer().fires_at(),
          .attempts_left = attempts_left,
          .repeatable = call.repeatable() && plan.repeatable,
          .upstream_deduplicates =
              call.admission.key && !plan.body && upstream_honors_keys(call.policy(), call.operation()),
          .is_extra = is_extra,
          .draw = Loop::current().draw()};
}

/// The latest failures of a call, of which one is its answer if no more can be tried.
class KeptFailures {
 public:
  void keep(const Target& target, Outcome outcome, const Verdict& verdict) {
    const auto* response = std::get_if<Response>(&outcome);
    auto& kept = target.is_fallback() ? fallbacks_ : primarys_;
    // A wait should not hold an answer's connection.
    if ((response == nullptr || !response->stream) && !(kept && verdict.held_back()))
      kept = std::make_unique<Outcome>(std::move(outcome));
  }

  /// The vendor's own words say more than a gate's.
  Outcome most_telling(Outcome last, const Stop& stop) {
    const bool turned_away = verdict_of(last).turned_away();
    if (primarys_ && (stop.hides_primary || (turned_away && !verdict_of(*primarys_).held_back())))
      return std::move(*primarys_);
    if (fallbacks_ && turned_away && verdict_of(*fallbacks_).is_passing()) return std::move(*fallbacks_);
    return last;
  }

 private:
  std::unique_ptr<Outcome> primarys_;
  std::unique_ptr<Outcome> fallbacks_;
};

AttemptPlan plan_after(AttemptPlan plan, const Outcome& outcome, const Verdict& verdict, const TryAgain& next) {
  const Move earlier = verdict.held_back() ? plan.moved : Move::none;
  static_cast<Destination&>(plan) = next.destination;
  plan.end_of_backoff = {};
  if (earlier != Move::none && plan.moved != Move::none) plan.moved = earlier;  // what sent it on its way
  if (verdict.held_back()) return plan;
  const auto* failure = std::get_if<Failure>(&outcome);
  plan.was_refused = verdict.fault == Fault::rate_limit;
  plan.needs_new_connection = failure != nullptr && failure->sent;
  plan.role = AttemptRecord::Role::retry;
  return plan;
}

Response give_up(Call& call, Outcome outcome, Stop stop) {
  const Verdict verdict = verdict_of(outcome);
  const auto* failure = std::get_if<Failure>(&outcome);
  if (failure != nullptr) call.trace.error = failure->detail;
  Response response = failure == nullptr ? std::get<Response>(std::move(outcome))
                                         : error_response(call.dialect(), problem_of(*failure), stop.reason);
  response.verdict = verdict;
  response.gave_up = {stop.reason, stop.stops_sdk, call.history.may_have_acted, std::nullopt, stop.retry_after};
  if (stop.stops_sdk) response.gave_up->final_status = final_status(call.policy().retry, response.status);
  response.injected_faults = call.trace.injected_faults();
  return response;
}

}  // namespace

Task<Response> RetryLoop::handle(Call& call) { return run(call, first_plan(call), call.earlier.attempts); }

Task<Response> RetryLoop::run(Call& call, AttemptPlan plan, int used) {
  const RetryPolicy& policy = call.policy().retry;
  budget_->count_call();
  int last_attempt = call.history.counted() + std::max(1, policy.max_attempts - used);

  KeptFailures failures;
  for (std::optional<RetryState> state;;) {
    plan.spare_attempts = last_attempt - call.history.counted() - 1;
    const auto box = co_await next_->send(call, plan).boxed();
    Outcome& outcome = *box;
    const Verdict verdict = verdict_of(outcome);
    if (!verdict.failed()) {
      auto& response = std::get<Response>(outcome);
      if (call.policy().faults.enabled) response.injected_faults = call.trace.injected_faults();
      co_return std::move(response);
    }

    if (!state) state.emplace(call.policy(), picker_for(call, plan));
    const std::size_t tried = std::visit([](const auto& failure) { return failure.target; }, outcome);
    if (state->picker().hear(tried, verdict, call.repeatable() && plan.repeatable, now())) ++call.history.uncounted;
    RetryDecision decision = state->decide(
        verdict, situation_of(call, plan, last_attempt - call.history.counted(), used >= policy.max_attempts));
    if (const auto* stop = std::get_if<Stop>(&decision))
      co_return give_up(call, failures.most_telling(std::move(outcome), *stop), *stop);

    TryAgain next = std::get<TryAgain>(decision);

    plan = plan_after(std::move(plan), outcome, verdict, next);
    if (const auto stop = clear_retry(call, plan, verdict, next))
      co_return give_up(call, failures.most_telling(std::move(outcome), *stop), *stop);

    failures.keep(call.target(tried), std::move(outcome), verdict);
    if (next.wait_uses_attempt) --last_attempt;
    const bool is_only_a_step =
        next.wait == 0s && (call.target(plan.target).is_member() || (verdict.diverted && plan.target == tried));
    if (!is_only_a_step && plan.end_of_backoff <= now()) co_await call.wait(next.wait, next.reason);
  }
}

/// A retry needs the gate's leave or the budget's. One that the gate will hold needs no backoff as well.
std::optional<Stop> RetryLoop::clear_retry(Call& call, AttemptPlan& plan, const Verdict& last, TryAgain& next) {
  const Gate::Outlook outlook = gates_.outlook(call, plan, last);
  if (outlook == Gate::Outlook::hopeless) return Stop{GaveUp::outage, false, false, Gate::outage_retry_after};
  if (next.reason != WaitReason::backoff) return std::nullopt;
  if (outlook == Gate::Outlook::held && plan.equals.empty()) {
    // The first place to come free may be too soon after a 429.
    next.wait = plan.was_refused ? std::min<Duration>(next.wait, 400ms) : 0s;
    next.reason = plan.was_refused ? WaitReason::cooldown : WaitReason::outage;
  } else if (plan.equals.empty() && !plan.was_refused && parks_retries(call)) {
    plan.end_of_backoff = now() + next.wait;
  }
  const bool is_paid = outlook != Gate::Outlook::open || budget_->try_spend(call.policy().retry.budget);
  return is_paid ? std::nullopt : std::optional{Stop{GaveUp::budget_exhausted, false}};
}

}  // namespace backstop
