#include "policies/retry/retry_state.hpp"

#include <algorithm>

namespace backstop {
namespace {

using Kind = Verdict::Kind;

/// A longer one is not waited out while another upstream could answer.
constexpr Duration longest_hint_to_stay = 5s;

/// A call that was held back was never tried in its SDK's place, so the SDK stays free to try.
Stop stop_for(const Verdict& verdict, Stop otherwise) {
  if (!verdict.held_back()) return otherwise;
  if (verdict.kind == Kind::out) return {GaveUp::quota_exhausted, false};
  if (verdict.kind == Kind::outage) return {GaveUp::outage, false, false, verdict.hint};
  if (verdict.kind == Kind::rate_limited) return {GaveUp::rate_limited, false, false, verdict.hint};
  if (verdict.kind == Kind::cooling_down) return {GaveUp::cooling_down, false, false, verdict.hint};
  return {GaveUp::circuit_open, false};
}

Stop stop_at_lasting(const Verdict& verdict, const Situation& situation) {
  if (verdict.kind == Kind::no_credential) return {GaveUp::not_retryable, false};
  if (verdict.kind == Kind::unlisted) return {GaveUp::not_retryable, !situation.repeatable};
  return {verdict.fault == Fault::quota ? GaveUp::quota_exhausted : GaveUp::not_retryable};
}

Stop out_of_attempts(const Verdict& verdict, const Situation& situation) {
  return stop_for(verdict, {GaveUp::attempts_exhausted, !situation.is_extra});
}

std::optional<Stop> refusal_to_retry(const Verdict& verdict, const Situation& situation) {
  const bool may_resend = situation.repeatable || situation.upstream_deduplicates;
  if (verdict.is_final()) return stop_at_lasting(verdict, situation);
  if (verdict.turned_away() && !verdict.diverted) return stop_for(verdict, {});
  if (verdict.kind == Kind::out_of_time) return Stop{GaveUp::deadline};
  if (verdict.kind == Kind::too_late) return Stop{GaveUp::deadline, false};
  if (verdict.kind == Kind::in_doubt && !may_resend) return Stop{GaveUp::not_repeatable};
  if (situation.attempts_left < 1) return out_of_attempts(verdict, situation);
  return std::nullopt;
}

}  // namespace

int final_status(const RetryPolicy& policy, int status) {
  const bool sdks_retry_it = status == 408 || status == 429 || status >= 500;
  return sdks_retry_it ? policy.final_status.value_or(status) : status;
}

RetryDecision RetryState::decide(const Verdict& verdict, const Situation& situation) {
  if (!picker_.current_is_ruled_out()) {
    if (const auto stop = refusal_to_retry(verdict, situation)) return *stop;
    return move_on(verdict, situation);
  }

  // If nothing else can be tried, the call ends as it would have without this fallback.
  const Verdict* primarys = picker_.primarys_failure();
  const Verdict& standing = primarys != nullptr ? *primarys : verdict;
  const bool can_move = situation.attempts_left > 0 && picker_.has_any_target();
  RetryDecision decision = can_move ? move_on(standing, situation) : out_of_attempts(standing, situation);
  if (auto* stop = std::get_if<Stop>(&decision)) {
    if (standing.is_final()) *stop = stop_at_lasting(standing, situation);
    stop->hides_primary = primarys != nullptr;
  }
  return decision;
}

RetryDecision RetryState::move_on(const Verdict& verdict, const Situation& situation) {
  const TimePoint latest_to_stay =
      std::min({situation.now + longest_hint_to_stay, situation.deadline, situation.sdk_deadline});
  const Picker::Standing& standing = picker_.pick(verdict, situation.now, latest_to_stay);
  if (standing.ready_at == never) return stop_for(verdict, {GaveUp::retry_after_over_cap});

  TryAgain next = plan(standing, situation);
  const TimePoint resume = situation.now + next.wait;
  if (next.wait_uses_attempt && situation.attempts_left < 2) return out_of_attempts(verdict, situation);
  if (resume >= situation.deadline) return stop_for(verdict, {GaveUp::deadline});
  if (resume >= situation.sdk_deadline) return stop_for(verdict, {GaveUp::deadline, false});
  waited_for_probe_ = next.reason == WaitReason::circuit;
  next.destination = picker_.move_to(standing, verdict, situation.now, resume);
  if (verdict.diverted && verdict.kind != Kind::out && next.reason == WaitReason::fallback) {
    next.reason = verdict.lacks_room() ? WaitReason::rate_limited : WaitReason::circuit;
  }
  return next;
}

TryAgain RetryState::plan(const Picker::Standing& standing, const Situation& situation) {
  if (!standing.ready_at && !standing.has_failed) return {0s, WaitReason::fallback};
  if (!standing.ready_at) return {backoff_.wait(waits_++, situation.draw), WaitReason::backoff};

  if (standing.reason == WaitReason::hint || standing.reason == WaitReason::clamped_hint) ++waits_;
  const TimePoint ready = std::max(*standing.ready_at, situation.now);
  // Jitter must not be what makes a wait too long.
  const TimePoint limit = std::max(ready, std::min(situation.deadline, situation.sdk_deadline));
  const Duration wait = ready - situation.now + scaled(std::min(standing.slack, (limit - ready) / 2), situation.draw);
  const bool for_new_probe =
      standing.reason == WaitReason::circuit && ready > situation.now && !(standing.is_probing && waited_for_probe_);
  return {wait, standing.reason, for_new_probe};
}

}  // namespace backstop
