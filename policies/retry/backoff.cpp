#include "policies/retry/backoff.hpp"

#include <algorithm>
#include <cmath>

namespace backstop {
namespace {

constexpr int decorrelated_growth = 3;

}  // namespace

Duration Backoff::ceiling(int retry) const {
  const double growth = policy_.jitter == Jitter::decorrelated ? std::pow(decorrelated_growth, retry + 1)
                                                               : std::pow(policy_.multiplier, retry);
  return std::min(policy_.max, scaled(policy_.base, growth));
}

Duration Backoff::wait(int retry, double draw) {
  switch (policy_.jitter) {
    case Jitter::full:
      return scaled(ceiling(retry), draw);
    case Jitter::equal:
      return scaled(ceiling(retry), (1 + draw) / 2);
    case Jitter::decorrelated: {
      const Duration span = std::max(decorrelated_growth * previous_ - policy_.base, Duration{});
      return previous_ = std::min(policy_.max, policy_.base + scaled(span, draw));
    }
    case Jitter::none:
      break;
  }
  return ceiling(retry);
}

}  // namespace backstop
