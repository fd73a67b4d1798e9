#pragma once

#include "policies/route.hpp"
#include "proxy/core/message.hpp"

namespace backstop {

/// One request to one upstream.
struct Exchange {
  Request request;  // its target follows the upstream's own path
  Duration connect_timeout{};
  bool costly_to_lose = false;  // worth a system call to check that a pooled connection still lives
  bool needs_new_connection = false;
  std::function<void()> on_sign_of_life;  // before the head: an upload going on, or an interim response
  bool sent = false;                      // set by the transport before the first byte leaves
};

/// The way to one upstream.
class Transport {
 public:
  virtual ~Transport() = default;

  /// Gives the answer's head, with its bytes in `stream` unless it has none.
  virtual Task<Outcome> send(Exchange& exchange) = 0;
};

using TransportFactory = std::function<std::shared_ptr<Transport>(const Upstream&)>;

}  // namespace backstop
