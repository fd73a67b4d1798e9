#include "policies/targets/picker.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace backstop {
namespace {

using Kind = Verdict::Kind;

constexpr int hint_jitter_divisor = 10;

/// Accounts differ in the models that they may use, and one that does not hold a thing may only say "forbidden".
bool is_not_this_members(const Verdict& verdict, Bond bond) {
  const bool is_denied = verdict.is_final() && (verdict.fault == Fault::not_found || verdict.fault == Fault::auth);
  return bond == Bond::seeking ? verdict.is_unknown_there || is_denied : bond == Bond::none && is_denied;
}

}  // namespace

bool Picker::hear(std::size_t target, const Verdict& verdict, bool repeatable, TimePoint now) {
  current_ = std::ranges::find(targets_, target, &Standing::target) - targets_.begin();
  Standing& here = targets_.at(current_);
  ++tries_here_;
  if (!here.is_fallback() && !(verdict.diverted && primarys_failure_)) primarys_failure_ = verdict;

  const bool is_wrong_member = here.is_member() && (repeatable || !verdict.may_have_acted) &&
                               (verdict.closes_account || is_not_this_members(verdict, bond_));
  const bool is_unreachable_member = here.is_member() && verdict.status == 0;
  if (is_wrong_member || (verdict.is_final() && (verdict.falls_back || here.is_fallback() || is_unreachable_member))) {
    rule_out_current(verdict);
  } else if (verdict.diverted) {
    here.barrier = verdict.kind == Kind::out ? Barrier::out : verdict.lacks_room() ? Barrier::busy : Barrier::down;
  } else {
    here = {.target = target,
            .role = here.role,
            .has_failed = here.has_failed || !verdict.held_back(),
            .is_probing = verdict.kind == Kind::circuit_probing};
    if (verdict.hint) note_wait(verdict, now);
  }
  return is_wrong_member;
}

void Picker::rule_out_current(const Verdict& verdict) {
  targets_[current_].is_ruled_out = true;
  for (Standing& target : targets_) {
    // A refusal is not shopped around, and one closed account's own words are enough.
    target.is_ruled_out |= verdict.fault == Fault::content_refusal && !verdict.falls_back && target.is_fallback();
    target.is_ruled_out |= verdict.closes_account && target.is_member() && target.barrier == Barrier::out;
  }
}

void Picker::note_wait(const Verdict& verdict, TimePoint now) {
  Standing& here = targets_[current_];
  const RetryPolicy& retry = policy_->retry;
  if (verdict.held_back()) {
    here.ready_at = now + *verdict.hint;
    here.slack = verdict.spread;
    here.reason = WaitReason::circuit;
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
  return targets_[current_].is_fallback() && primarys_failure_ ? &*primarys_failure_ : nullptr;
}

const Picker::Standing& Picker::pick(const Verdict& last, TimePoint now, TimePoint latest_to_stay) const {
  const auto ready = [&](const Standing& target) { return std::max(now, target.ready_at.value_or(now)); };
  const Standing& here = targets_[current_];
  const bool is_down =
      last.timed_out || last.diverted || last.kind == Kind::circuit_open || last.kind == Kind::circuit_probing;
  const bool has_tries_left = !is_down && !here.is_member() && tries_here_ < policy_->failover.after;
  const bool stays = bond_ == Bond::seeking ? !last.diverted : has_tries_left && ready(here) <= latest_to_stay;
  if (stays && !here.is_ruled_out) return here;

  const auto rank = [&](const Standing& target) {
    const bool is_untried = !target.has_failed && target.barrier == Barrier::none;
    return std::tuple{target.is_ruled_out, ready(target), !is_untried, is_untried && !target.is_member()};
  };
  const Standing* best = nullptr;
  for (std::size_t step = 1; step <= targets_.size(); ++step) {
    const Standing& candidate = targets_[(current_ + step) % targets_.size()];
    if (best == nullptr || rank(candidate) < rank(*best)) best = &candidate;
  }
  return *best;
}

Destination Picker::move_to(const Standing& next, const Verdict& last, TimePoint now, TimePoint time) {
  Destination destination{.target = next.target, .failed_there = next.has_failed};
  if (&next != &targets_[current_]) {
    tries_here_ = 0;
    destination.moved = move_after(last);
  }
  current_ = &next - targets_.data();
  destination.elsewhere = {has_way_round(Barrier::busy, now), has_way_round(Barrier::down, now),
                           has_way_round(Barrier::out, now)};
  for (const Standing& other : targets_) {
    const bool is_as_good = !other.is_ruled_out && other.ready_at <= time && other.barrier <= next.barrier &&
                            (next.has_failed || !other.has_failed);
    if (bond_ == Bond::none && next.is_member() && other.is_member() && &other != &next && is_as_good)
      destination.equals.push_back(other.target);
  }
  return destination;
}

/// Whether another target looks better than one with this barrier. Of two alike the earlier is, so that a call which
/// finds them all down waits for the primary, and not for a fallback that may never work.
bool Picker::has_way_round(Barrier barrier, TimePoint now) const {
  for (std::size_t i = 0; i < targets_.size(); ++i) {
    const Standing& other = targets_[i];
    if (barrier == Barrier::busy && other.is_member() && targets_[current_].is_member()) continue;  // it waits at both
    const bool is_ready = i != current_ && !other.is_ruled_out && other.ready_at <= now;
    if (is_ready && (other.barrier < barrier || (other.barrier == barrier && i < current_))) return true;
  }
  return false;
}

}  // namespace backstop
