#pragma once

#include <array>
#include <cstdint>

#include "text/duration.hpp"

namespace backstop {

/// Counts recent events in constant memory, to a twentieth of its window.
class SlidingCount {
 public:
  void add(TimePoint now, Duration window);
  /// Undoes an add() at that time.
  void take_back(TimePoint added, Duration window);

  /// Never counts an event older than the window.
  std::uint64_t at_least(TimePoint now, Duration window) const { return sum(now, window, slots_per_window); }

  /// Never misses an event within the window.
  std::uint64_t at_most(TimePoint now, Duration window) const { return sum(now, window, slots_per_window + 1); }

 private:
  static constexpr std::int64_t slots_per_window = 20;

  struct Slot {
    std::int64_t number = 0;
    std::uint64_t events = 0;
  };

  static std::int64_t slot_number(TimePoint now, Duration window) {
    return now.time_since_epoch() / (window / slots_per_window);
  }
  std::uint64_t sum(TimePoint now, Duration window, std::int64_t slots) const;

  std::array<Slot, slots_per_window + 1> slots_{};
};

}  // namespace backstop
