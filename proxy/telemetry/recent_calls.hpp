#pragma once

#include <array>
#include <deque>

#include "proxy/telemetry/call_filter.hpp"

namespace backstop {

/// The latest calls of each kind, by how they went and how long they took. A flood of one kind pushes out no other.
class RecentCalls {
 public:
  void add(Trace&& trace);
  /// The newest first. Each kind gets an equal part of the list.
  std::vector<Trace> matching(const CallFilter& filter, std::size_t at_most) const;

 private:
  static constexpr std::size_t outcomes = 4;
  static constexpr std::array<Duration, 3> lengths{1s, 5s, suspicious_silence};

  std::array<std::deque<Trace>, outcomes*(lengths.size() + 1)> kinds_;
};

}  // namespace backstop
