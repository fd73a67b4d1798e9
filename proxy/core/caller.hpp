#pragma once

#include <optional>

#include "policies/text/duration.hpp"

namespace backstop {

/// The client that waits for a call: how long it listens, and what it needs to hear meanwhile.
class Caller {
 public:
  Caller(TimePoint arrival, std::optional<Duration> timeout) : timeout_(timeout), timer_began_(arrival) {}

  /// When its own timeout fires.
  TimePoint listens_until() const { return timeout_ ? timer_began_ + *timeout_ : never; }
  void restart_timer(TimePoint now) { timer_began_ = now; }

  bool has_left() const { return has_left_; }
  void leave() { has_left_ = true; }

  /// How often it needs a 102 while it waits.
  std::optional<Duration> heartbeat() const { return heartbeat_; }
  void need_heartbeat(Duration every) { heartbeat_ = every; }

 private:
  std::optional<Duration> timeout_;
  TimePoint timer_began_;
  std::optional<Duration> heartbeat_;
  bool has_left_ = false;
};

}  // namespace backstop
