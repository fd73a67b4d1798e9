#include "policies/retry/retry_state.hpp"

#include "policies/text/strings.hpp"

namespace backstop {
namespace {

using Kind = Verdict::Kind;

constexpr int hint_jitter_divisor = 10;

/// A call that was held back was never tried in its SDK's place, so the SDK stays free to try.
Stop stop_for(const Verdict& verdict, Stop otherwise) {
  if (!verdict.held_back()) return otherwise;
  return {verdict.kind == Kind::cooling_down ? GaveUp::cooling_down : GaveUp::circuit_open, false};
}

}  // namespace

int attempt_allowance(const RetryPolicy& policy, std::string_view sdk_retry_count) {
  const int used = std::max(0, parse_number<int>(sdk_retry_count).value_or(0));
  return std::max(1, policy.max_attempts - used);
}

int final_status(const RetryPolicy& policy, int status) {
  const bool sdks_retry_it = status == 408 || status == 429 || status >= 500;
  return sdks_retry_it ? policy.final_status.value_or(status) : status;
}

RetryState::RetryState(const Policy& policy, std::size_t upstreams)
    : policy_(&policy), backoff_(policy.retry.backoff), standings_(upstreams) {}

RetryDecision RetryState::decide(const Verdict& verdict, const Situation& situation) {
  if (const auto stop = refusal_to_retry(verdict, situation)) return *stop;

  learn(verdict, situation.now);
  const std::size_t upstream = next_upstream(situation);
  if (standings_[upstream].ready_at == never) return stop_for(verdict, {GaveUp::retry_after_over_cap});

  const TryAgain next = plan(upstream, situation);
  const TimePoint resume = situation.now + next.wait;
  if (next.wait_uses_attempt && situation.attempts_left < 2) return stop_for(verdict, {GaveUp::attempts_exhausted});
  if (resume >= situation.deadline) return stop_for(verdict, {GaveUp::deadline});
  if (resume >= situation.sdk_deadline) return stop_for(verdict, {GaveUp::deadline, situation.attempts_made > 1});

  current_ = upstream;
  waited_for_probe_ = next.reason == WaitReason::circuit;
  return next;
}

std::optional<Stop> RetryState::refusal_to_retry(const Verdict& verdict, const Situation& situation) const {
  const bool may_resend = situation.repeatable || (situation.keyed && policy_->idempotency.upstream_honors_keys);
  if (verdict.kind == Kind::unlisted) return Stop{GaveUp::not_retryable, !situation.repeatable};
  if (verdict.kind == Kind::lasting)
    return Stop{verdict.fault == Fault::quota ? GaveUp::quota_exhausted : GaveUp::not_retryable};
  if (verdict.kind == Kind::out_of_time) return Stop{GaveUp::deadline};
  if (verdict.kind == Kind::in_doubt && !may_resend) return Stop{GaveUp::not_repeatable};
  if (situation.attempts_left < 1) return stop_for(verdict, {GaveUp::attempts_exhausted});
  return std::nullopt;
}

void RetryState::learn(const Verdict& verdict, TimePoint now) {
  Standing& standing = standings_[current_];
  standing = {.failed = standing.failed || !verdict.held_back(), .probing = verdict.kind == Kind::circuit_probing};
  if (!verdict.hint) return;

  const RetryPolicy& retry = policy_->retry;
  if (verdict.held_back()) {
    standing.ready_at = now + *verdict.hint;
    standing.slack = verdict.spread;
    standing.reason = verdict.kind == Kind::cooling_down ? WaitReason::cooldown : WaitReason::circuit;
  } else if (*verdict.hint <= retry.hint_cap) {
    standing.ready_at = now + *verdict.hint;
    standing.slack = *verdict.hint / hint_jitter_divisor;
    standing.reason = WaitReason::hint;
  } else if (retry.over_cap == OverCap::clamp) {
    standing.ready_at = now + retry.hint_cap;
    standing.reason = WaitReason::clamped_hint;
  } else if (retry.over_cap == OverCap::give_up) {
    standing.ready_at = never;
  }
}

/// The next upstream in turn that has not asked for time, or else the one that will be ready first.
std::size_t RetryState::next_upstream(const Situation& situation) const {
  const auto ready = [&](std::size_t i) {
    return std::max(situation.now, standings_[i].ready_at.value_or(situation.now));
  };
  std::size_t best = (current_ + 1) % standings_.size();
  for (std::size_t step = 2; step <= standings_.size(); ++step) {
    const std::size_t candidate = (current_ + step) % standings_.size();
    if (ready(candidate) < ready(best)) best = candidate;
  }
  return best;
}

TryAgain RetryState::plan(std::size_t upstream, const Situation& situation) {
  const Standing& standing = standings_[upstream];
  if (!standing.ready_at && !standing.failed) return {upstream, 0s, WaitReason::fallback};
  if (!standing.ready_at) return {upstream, backoff_.wait(waits_++, situation.draw), WaitReason::backoff};

  if (standing.reason == WaitReason::hint || standing.reason == WaitReason::clamped_hint) ++waits_;
  const TimePoint ready = std::max(*standing.ready_at, situation.now);
  // Jitter must not be what makes a wait too long.
  const TimePoint limit = std::max(ready, std::min(situation.deadline, situation.sdk_deadline));
  const Duration wait = ready - situation.now + scaled(std::min(standing.slack, (limit - ready) / 2), situation.draw);
  const bool for_new_probe =
      standing.reason == WaitReason::circuit && ready > situation.now && !(standing.probing && waited_for_probe_);
  return {upstream, wait, standing.reason, for_new_probe};
}

}  // namespace backstop
