#pragma once

#include "policies/gate/sliding_count.hpp"
#include "policies/policy.hpp"
#include "policies/retry/verdict.hpp"

namespace backstop {

/// The circuit breaker that a policy asks for by name, which blocks every call while it is open.
class Breaker {
 public:
  enum class Entry { pass, probe, wait_for_next_probe, wait_for_this_probe };
  enum class Result {
    healthy,
    failed,
    cancelled,
    failed_late,  // a stream that was counted as healthy when it began
  };

  Entry admit(const BreakerPolicy& policy, TimePoint now);

  /// Reports how an attempt ended that was let in as `entry`.
  void record(const BreakerPolicy& policy, TimePoint now, Entry entry, Result result);

  bool is_open() const { return next_probe_.has_value(); }

  /// One that nobody calls any more stays open, but says nothing of the upstream.
  bool is_open_and_in_use(TimePoint now) const { return next_probe_ && now < *next_probe_ + 30s; }
  /// How long a call waits that admit() has just kept back.
  Hold hold(const BreakerPolicy& policy, TimePoint now);

 private:
  SlidingCount calls_;
  SlidingCount failures_;
  std::optional<TimePoint> next_probe_;
  bool probing_ = false;
  long held_ = 0;  // since the latest probe
};

}  // namespace backstop
