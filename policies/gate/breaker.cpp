#include "policies/gate/breaker.hpp"

namespace backstop {

Breaker::Entry Breaker::admit(const BreakerPolicy& policy, TimePoint now) {
  if (!next_probe_) return Entry::pass;
  if (now < *next_probe_) return probing_ ? Entry::wait_for_this_probe : Entry::wait_for_next_probe;
  // A probe that hangs must not keep the circuit open, so the next one is due whatever becomes of this one.
  next_probe_ = now + policy.open_for;
  probing_ = true;
  held_ = 0;
  return Entry::probe;
}

Hold Breaker::hold(const BreakerPolicy& policy, TimePoint now) {
  constexpr Duration probe_poll = 100ms;
  if (probing_) return {probe_poll, probe_poll / 10};
  const Duration remaining = next_probe_.value_or(now) - now;
  // They spread over a tenth of their wait, and more for each that is held before them.
  return {remaining, std::min(policy.open_for, remaining / 10 + 50ms * held_++)};
}

void Breaker::record(const BreakerPolicy& policy, TimePoint now, Entry entry, Result result) {
  if (is_open()) {
    if (entry != Entry::probe) return;
    probing_ = false;
    next_probe_ = result == Result::failed ? now + policy.open_for : now;
    if (result == Result::healthy) *this = {};
    return;
  }
  if (result == Result::cancelled) return;
  if (result != Result::failed_late) calls_.add(now, policy.window);
  if (result == Result::healthy) return;

  failures_.add(now, policy.window);
  const auto calls = static_cast<double>(calls_.at_least(now, policy.window));
  const auto failures = static_cast<double>(failures_.at_least(now, policy.window));
  if (calls >= policy.min_calls && failures / calls >= policy.failure_ratio) next_probe_ = now + policy.open_for;
}

}  // namespace backstop
