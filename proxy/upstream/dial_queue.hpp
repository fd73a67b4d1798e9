#pragma once

#include "proxy/async/signal.hpp"
#include "proxy/net/dialer.hpp"

namespace backstop {

/// Bounds the connections that are being made to one origin. Thousands of handshakes at once would all finish late.
class DialQueue {
 public:
  static constexpr int most_at_once = 512;

  /// Starts `dial` in its turn. Gives nothing once neither it nor any ahead of it has connected for `timeout`.
  Task<std::optional<Dialed>> run(Task<Dialed> dial, Duration timeout);

 private:
  int under_way_ = 0;
  std::uint64_t last_place_ = 0;
  TimePoint last_connected_;
  std::uint64_t place_connected_ = 0;  // at that time
  Signal room_;
};

}  // namespace backstop
