#pragma once

#include <algorithm>

#include "policies/retry/verdict.hpp"

namespace backstop {

/// The pause that one 429 imposes on every call with the same credential and model.
class Cooldown {
 public:
  void extend(TimePoint now, Duration hint) {
    if (!is_active(now)) {
      // A limit that is hit again so soon shows that the calls left too close together.
      widening_ = now < calm_at_ ? std::min(2 * widening_, most_widening) : 1;
      held_ = 0;
    }
    if (now + hint <= until_) return;
    until_ = now + hint;
    length_ = hint;
    calm_at_ = std::max(calm_at_, until_ + length_);
  }

  bool is_active(TimePoint now) const { return now < until_; }

  /// The more calls are held, and the more cool-downs in a row, the wider they spread.
  std::optional<Hold> hold(TimePoint now) {
    if (!is_active(now)) return std::nullopt;
    const Duration spread = std::min(widest_spread, widening_ * spread_of(length_, held_++, length_));
    calm_at_ = std::max(calm_at_, until_ + spread);
    return Hold{until_ - now, spread};
  }

 private:
  static constexpr Duration widest_spread = 60s;
  static constexpr int most_widening = 256;

  TimePoint until_;
  TimePoint calm_at_;
  Duration length_{};
  long held_ = 0;
  int widening_ = 1;
};

}  // namespace backstop
