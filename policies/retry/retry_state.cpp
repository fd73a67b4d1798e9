#include "policies/retry/retry_state.hpp"

#include <span>
#include <utility>

namespace backstop {
namespace {

using Kind = Verdict::Kind;

constexpr int hint_jitter_divisor = 10;
/// A longer one is not waited out while another upstream could answer.
constexpr Duration longest_hint_to_stay = 5s;

/// A call that was held back was never tried in its SDK's place, so the SDK stays free to try.
Stop stop_for(const Verdict& verdict, Stop otherwise) {
  if (!verdict.held_back()) return otherwise;
  if (verdict.kind == Kind::outage) return {GaveUp::outage, false, false, verdict.hint};
  if (verdict.kind == Kind::rate_limited) return {GaveUp::rate_limited, false, false, verdict.hint};
  return {verdict.kind == Kind::cooling_down ? GaveUp::cooling_down : GaveUp::circuit_open, false};
}

Stop stop_at_lasting(const Verdict& verdict, const Situation& situation) {
  if (verdict.kind == Kind::unlisted) return {GaveUp::not_retryable, !situation.repeatable};
  return {verdict.fault == Fault::quota ? GaveUp::quota_exhausted : GaveUp::not_retryable};
}

}  // namespace

int final_status(const RetryPolicy& policy, int status) {
  const bool sdks_retry_it = status == 408 || status == 429 || status >= 500;
  return sdks_retry_it ? policy.final_status.value_or(status) : status;
}

RetryState::RetryState(const Policy& policy, const Candidates& candidates)
    : policy_(&policy), backoff_(policy.retry.backoff), current_(candidates.first) {
  for (const bool is_open : candidates.open) standings_.push_back({.dropped = !is_open});
  standings_[current_].dropped = false;
}

RetryDecision RetryState::decide(const Verdict& verdict, const Situation& situation) {
  ++tries_here_;
  if (current_ == 0 && !(verdict.diverted && primary_verdict_)) primary_verdict_ = verdict;
  if (!drops_upstream(verdict)) {
    if (const auto stop = refusal_to_retry(verdict, situation)) return *stop;
    learn(verdict, situation.now);
    return move_on(verdict, situation);
  }

  // If nothing else can be tried, the call ends as it would have without this fallback.
  const bool hides_primary = current_ != 0 && primary_verdict_;
  const Verdict standing_verdict = hides_primary ? *primary_verdict_ : verdict;
  drop_upstream(verdict);
  const bool can_move = situation.attempts_left > 0 && !std::ranges::all_of(standings_, &Standing::dropped);
  RetryDecision decision = can_move ? move_on(standing_verdict, situation)
                                    : stop_for(standing_verdict, {GaveUp::attempts_exhausted, !situation.is_extra});
  if (auto* stop = std::get_if<Stop>(&decision)) {
    if (standing_verdict.is_final()) *stop = stop_at_lasting(standing_verdict, situation);
    stop->hides_primary = hides_primary;
  }
  return decision;
}

bool RetryState::drops_upstream(const Verdict& verdict) const {
  return verdict.is_final() && (verdict.falls_back || current_ != 0);
}

void RetryState::drop_upstream(const Verdict& verdict) {
  standings_[current_].dropped = true;
  if (verdict.fault != Fault::content_refusal || verdict.falls_back) return;
  for (Standing& fallback : std::span(standings_).subspan(1))
    fallback.dropped = true;  // a refusal is not shopped around
}

RetryDecision RetryState::move_on(const Verdict& verdict, const Situation& situation) {
  const std::size_t upstream = next_upstream(verdict, situation);
  if (standings_[upstream].ready_at == never) return stop_for(verdict, {GaveUp::retry_after_over_cap});

  TryAgain next = plan(upstream, situation);
  const TimePoint resume = situation.now + next.wait;
  if (next.wait_uses_attempt && situation.attempts_left < 2)
    return stop_for(verdict, {GaveUp::attempts_exhausted, !situation.is_extra});
  if (resume >= situation.deadline) return stop_for(verdict, {GaveUp::deadline});
  if (resume >= situation.sdk_deadline) return stop_for(verdict, {GaveUp::deadline, false});

  if (next.reason == WaitReason::cooldown && !standings_[upstream].failed && policy_->patience &&
      next.wait > *policy_->patience) {
    return Stop{GaveUp::cooling_down, false};
  }

  if (std::exchange(current_, upstream) != upstream) tries_here_ = 0;
  waited_for_probe_ = next.reason == WaitReason::circuit;
  next.failed_there = standings_[upstream].failed;
  next.elsewhere = {has_way_round(Barrier::busy, situation.now), has_way_round(Barrier::down, situation.now)};
  if (verdict.diverted && next.reason == WaitReason::fallback) {
    next.reason = verdict.kind == Kind::rate_limited ? WaitReason::rate_limited : WaitReason::circuit;
  }
  return next;
}

std::optional<Stop> RetryState::refusal_to_retry(const Verdict& verdict, const Situation& situation) const {
  const bool may_resend = situation.repeatable || situation.upstream_deduplicates;
  if (verdict.is_final()) return stop_at_lasting(verdict, situation);
  if (verdict.turned_away() && !verdict.diverted) return stop_for(verdict, {});
  if (verdict.kind == Kind::out_of_time) return Stop{GaveUp::deadline};
  if (verdict.kind == Kind::too_late) return Stop{GaveUp::deadline, false};
  if (verdict.kind == Kind::in_doubt && !may_resend) return Stop{GaveUp::not_repeatable};
  if (situation.attempts_left < 1) return stop_for(verdict, {GaveUp::attempts_exhausted, !situation.is_extra});
  return std::nullopt;
}

void RetryState::learn(const Verdict& verdict, TimePoint now) {
  Standing& standing = standings_[current_];
  if (verdict.diverted) {
    standing.barrier = verdict.kind == Kind::rate_limited ? Barrier::busy : Barrier::down;
    return;
  }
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

/// The same one while it has tries left. Else the next in turn that has not asked for time, or the one ready first.
std::size_t RetryState::next_upstream(const Verdict& verdict, const Situation& situation) const {
  const auto ready = [&](std::size_t i) {
    return std::max(situation.now, standings_[i].ready_at.value_or(situation.now));
  };
  const bool is_down = verdict.timed_out || verdict.diverted || verdict.kind == Kind::circuit_open ||
                       verdict.kind == Kind::circuit_probing;
  const TimePoint latest_to_stay =
      std::min({situation.now + longest_hint_to_stay, situation.deadline, situation.sdk_deadline});
  if (!standings_[current_].dropped && !is_down && tries_here_ < policy_->failover.after &&
      ready(current_) <= latest_to_stay)
    return current_;

  std::optional<std::size_t> best;
  for (std::size_t step = 1; step <= standings_.size(); ++step) {
    const std::size_t candidate = (current_ + step) % standings_.size();
    if (!standings_[candidate].dropped && (!best || ready(candidate) < ready(*best))) best = candidate;
  }
  return *best;
}

/// Whether another upstream looks better than one with this barrier. Of two alike the earlier is, so that a call which
/// finds them all down waits for the primary, and not for a fallback that may never work.
bool RetryState::has_way_round(Barrier barrier, TimePoint time) const {
  for (std::size_t i = 0; i < standings_.size(); ++i) {
    const Standing& other = standings_[i];
    const bool is_ready = i != current_ && !other.dropped && other.ready_at <= time;
    if (is_ready && (other.barrier < barrier || (other.barrier == barrier && i < current_))) return true;
  }
  return false;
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
