#pragma once

#include <deque>

#include "policies/route.hpp"
#include "proxy/core/transport.hpp"

namespace backstop::test {

/// What a vendor does with one request.
struct Script {
  struct Piece {
    Duration delay{};
    std::string bytes;
  };
  enum class Ending { clean, drop, stall };

  Duration delay{};              // before the head, or the failure
  std::optional<Cause> failure;  // in place of a head
  int status = 200;
  std::vector<std::pair<std::string, std::string>> headers;
  std::vector<Piece> pieces;
  Ending ending = Ending::clean;

  Script after(Duration time) &&;
  Script with(std::string name, std::string value) &&;
  Script then(Ending how) &&;
};

Script json(int status, std::string body = "{}");
Script events(const std::vector<std::string>& pieces, Duration gap = {});
/// Of these causes, only `dropped` and `bad_response` come after the request has been sent.
Script failing(Cause cause);

/// A request as a vendor saw it.
struct Seen {
  TimePoint at;
  std::string host;
  Request request;

  std::string body() const;
};

/// Stands in for every upstream, on the current loop's clock.
class ScriptedVendor {
 public:
  TransportFactory transports();
  /// Plays the scripts in turn, and the last one from then on. It remembers the requests in `seen`.
  void play(std::deque<Script> scripts);

  std::function<Script(const Seen&)> decide;
  std::vector<Seen> seen;
  int open_exchanges = 0;
};

}  // namespace backstop::test
