#pragma once

#include <algorithm>

#include "policies/setback.hpp"

namespace backstop {

/// The pause that one 429 imposes on every call with the same credential and model.
class Cooldown {
 public:
  void extend(TimePoint now, Duration hint) {
    if (!is_active(now)) held_ = 0;
    if (now + hint <= until_) return;
    until_ = now + hint;
    length_ = hint;
  }

  bool is_active(TimePoint now) const { return now < until_; }

  /// The more calls are held, the wider they spread, up to the hint's own length.
  std::optional<Hold> hold(TimePoint now) {
    if (!is_active(now)) return std::nullopt;
    return Hold{until_ - now, std::min(length_, length_ / 10 + gap_per_call * held_++)};
  }

 private:
  static constexpr Duration gap_per_call = 50ms;

  TimePoint until_;
  Duration length_{};
  long held_ = 0;
};

}  // namespace backstop
