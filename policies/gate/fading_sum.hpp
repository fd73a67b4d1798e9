#pragma once

#include <algorithm>
#include <cmath>

#include "text/duration.hpp"

namespace backstop {

/// A sum in which each term fades by a factor of e for every `memory` of its age.
class FadingSum {
 public:
  explicit FadingSum(Duration memory) : memory_(memory) {}

  void add(TimePoint now, double term) {
    sum_ = at(now) + term;
    updated_ = std::max(updated_, now);
  }
  double at(TimePoint now) const {
    return sum_ * std::exp(-std::max(0.0, to_seconds(now - updated_)) / to_seconds(memory_));
  }

 private:
  Duration memory_;
  TimePoint updated_;
  double sum_ = 0;
};

}  // namespace backstop
