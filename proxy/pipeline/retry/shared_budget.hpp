#pragma once

#include <mutex>

#include "policies/gate/budget.hpp"
#include "proxy/async/loop.hpp"

namespace backstop {

/// A route's retry budget, for all workers.
class SharedBudget {
 public:
  void count_call() {
    const std::scoped_lock lock(mutex_);
    budget_.count_call(now());
  }

  bool try_spend(const BudgetPolicy& policy) {
    const std::scoped_lock lock(mutex_);
    return budget_.try_spend(policy, now());
  }

  /// For a retry that was paid for just now, and not sent.
  void refund() {
    const std::scoped_lock lock(mutex_);
    budget_.refund(now());
  }

 private:
  std::mutex mutex_;
  RetryBudget budget_;
};

}  // namespace backstop
