#pragma once

#include "policies/gate/sliding_count.hpp"
#include "policies/policy.hpp"

namespace backstop {

/// Keeps a route's retries in proportion to its calls, so that an outage is not met with a storm.
class RetryBudget {
 public:
  static constexpr Duration window = 10s;

  void count_call(TimePoint now) { calls_.add(now, window); }

  /// Takes one retry from the budget, if one is left.
  bool try_spend(const BudgetPolicy& policy, TimePoint now) {
    if (!policy.enabled) return true;
    const double allowed =
        policy.ratio * static_cast<double>(calls_.at_least(now, window)) + to_seconds(window) * policy.min_per_second;
    if (static_cast<double>(retries_.at_most(now, window) + 1) > allowed) return false;
    retries_.add(now, window);
    return true;
  }

  void refund(TimePoint spent) { retries_.take_back(spent, window); }

 private:
  SlidingCount calls_;
  SlidingCount retries_;
};

}  // namespace backstop
