#include "policies/targets/picker.hpp"

#include <algorithm>
#include <utility>

namespace backstop {
namespace {

using Kind = Verdict::Kind;

constexpr int hint_jitter_divisor = 10;

}  // namespace

Picker::Picker(const Policy& policy, std::vector<Standing> targets, std::size_t first)
    : policy_(&policy), targets_(std::move(targets)), current_(first) {
  targets_[current_].is_ruled_out = false;
}

void Picker::hear(const Verdict& verdict, TimePoint now) {
  Standing& here = targets_[current_];
  ++tries_here_;
  if (!here.is_fallback && !(verdict.diverted && primarys_failure_)) primarys_failure_ = verdict;

  if (verdict.is_final() && (verdict.falls_back || here.is_fallback)) {
    rule_out_current(verdict);
  } else if (verdict.diverted) {
    here.barrier = verdict.kind == Kind::rate_limited ? Barrier::busy : Barrier::down;
  } else {
    here = {.is_fallback = here.is_fallback,
            .has_failed = here.has_failed || !verdict.held_back(),
            .is_probing = verdict.kind == Kind::circuit_probing};
    if (verdict.hint) note_wait(verdict, now);
  }
}

void Picker::rule_out_current(const Verdict& verdict) {
  targets_[current_].is_ruled_out = true;
  if (verdict.fault != Fault::content_refusal || verdict.falls_back) return;
  for (Standing& target : targets_) target.is_ruled_out |= target.is_fallback;  // a refusal is not shopped around
}

void Picker::note_wait(const Verdict& verdict, TimePoint now) {
  Standing& here = targets_[current_];
  const RetryPolicy& retry = policy_->retry;
  if (verdict.held_back()) {
    here.ready_at = now + *verdict.hint;
    here.slack = verdict.spread;
    here.reason = verdict.kind == Kind::cooling_down ? WaitReason::cooldown : WaitReason::circuit;
  } else if (*verdict.hint <= retry.hint_cap) {
    here.ready_at = now + *verdict.hint;
    here.slack = *verdict.hint / hint_jitter_divisor;
    here.reason = WaitReason::hint;
  } else if (retry.over_cap == OverCap::clamp) {
    here.ready_at = now + retry.hint_cap;
    here.reason = WaitReason::clamped_hint;
  } else if (retry.over_cap == OverCap::give_up) {
    here.ready_at = never;
  }
}

bool Picker::has_any_target() const { return !std::ranges::all_of(targets_, &Standing::is_ruled_out); }

const Verdict* Picker::primarys_failure() const {
  return targets_[current_].is_fallback && primarys_failure_ ? &*primarys_failure_ : nullptr;
}

std::size_t Picker::pick(const Verdict& last, TimePoint now, TimePoint latest_to_stay) const {
  const auto ready = [&](std::size_t target) { return std::max(now, targets_[target].ready_at.value_or(now)); };
  const bool is_down =
      last.timed_out || last.diverted || last.kind == Kind::circuit_open || last.kind == Kind::circuit_probing;
  const bool has_tries_left = !current_is_ruled_out() && !is_down && tries_here_ < policy_->failover.after;
  if (has_tries_left && ready(current_) <= latest_to_stay) return current_;

  std::optional<std::size_t> best;
  for (std::size_t step = 1; step <= targets_.size(); ++step) {
    const std::size_t candidate = (current_ + step) % targets_.size();
    if (!targets_[candidate].is_ruled_out && (!best || ready(candidate) < ready(*best))) best = candidate;
  }
  return *best;
}

Elsewhere Picker::move_to(std::size_t target, TimePoint now) {
  if (target != current_) tries_here_ = 0;
  current_ = target;
  return {has_way_round(Barrier::busy, now), has_way_round(Barrier::down, now)};
}

/// Whether another target looks better than one with this barrier. Of two alike the earlier is, so that a call which
/// finds them all down waits for the primary, and not for a fallback that may never work.
bool Picker::has_way_round(Barrier barrier, TimePoint now) const {
  for (std::size_t i = 0; i < targets_.size(); ++i) {
    const Standing& other = targets_[i];
    const bool is_ready = i != current_ && !other.is_ruled_out && other.ready_at <= now;
    if (is_ready && (other.barrier < barrier || (other.barrier == barrier && i < current_))) return true;
  }
  return false;
}

}  // namespace backstop
