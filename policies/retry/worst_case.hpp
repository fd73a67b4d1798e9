#pragma once

#include "policies/retry/backoff.hpp"

namespace backstop {

/// The most that a call can cost until its answer begins, when its SDK declares no longer timeout than the policy's.
struct WorstCase {
  int attempts = 0;
  Duration each_attempt{};
  Duration backoff_waits{};
  Duration hinted_waits{};  // if the vendor asks for the longest wait that we obey, every time
  Duration gate_waits{};    // in an outage, or for room under a rate limit
  Duration time{};
};

inline WorstCase worst_case(const Policy& policy) {
  const RetryPolicy& retry = policy.retry;
  WorstCase worst{retry.max_attempts,
                  std::min(policy.timeouts.attempt.value_or(default_timeout), policy.timeouts.total)};
  for (int wait = 0; wait + 1 < worst.attempts; ++wait) {
    const Duration ceiling = Backoff(retry.backoff).ceiling(wait);
    worst.backoff_waits += ceiling;
    worst.hinted_waits += std::max(ceiling, retry.hint_cap + retry.hint_cap / 10);
  }
  const bool may_hold = policy.breaker.mode == BreakerMode::automatic || paces(policy);
  if (may_hold) worst.gate_waits = patience_of(policy);
  worst.time =
      std::min(policy.timeouts.total, worst.attempts * worst.each_attempt + worst.hinted_waits + worst.gate_waits);
  return worst;
}

}  // namespace backstop
