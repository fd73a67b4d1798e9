#pragma once

#include "policies/policy.hpp"

namespace backstop {

/// The waits of one call, in order.
class Backoff {
 public:
  explicit Backoff(const BackoffPolicy& policy) : policy_(policy), previous_(policy.base) {}

  /// The wait before retry number `retry`, counted from 0. `draw` is uniform in [0, 1).
  Duration wait(int retry, double draw);

  /// The longest that wait() can give for that retry.
  Duration ceiling(int retry) const;

 private:
  BackoffPolicy policy_;
  Duration previous_;
};

}  // namespace backstop
