#pragma once

#include "proxy/async/signal.hpp"
#include "proxy/net/dialer.hpp"

namespace backstop {

/// Bounds the connections that are being made to one origin. Thousands of handshakes at once would all outlast their
/// timeout, and so would their retries.
class DialQueue {
 public:
  static constexpr int most_at_once = 128;

  /// Starts `dial` in its turn, and gives nothing if it then outlasts `timeout`. It waits for its turn until none of
  /// those ahead has connected for that long.
  Task<std::optional<Dialed>> run(Task<Dialed> dial, Duration timeout);

 private:
  int under_way_ = 0;
  TimePoint last_connected_;
  Signal room_;
};

}  // namespace backstop
