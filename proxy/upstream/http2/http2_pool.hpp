#pragma once

#include <list>

#include "proxy/core/transport.hpp"
#include "proxy/upstream/http2/http2_connection.hpp"

namespace backstop {

/// One worker's HTTP/2 connections to one origin. Calls that find none with room share the wait for new ones.
class Http2Pool {
 public:
  /// Null where the exchange should go over HTTP/1.1.
  using Found = std::variant<std::shared_ptr<Http2Connection>, Failure>;

  Http2Pool(std::shared_ptr<Pool> http1, std::string host) : http1_(std::move(http1)), host_(std::move(host)) {}

  /// Open the stream before waiting for anything else, or another call may take its place.
  /// With `prefers_http1` it goes over HTTP/2 only if the server speaks nothing else.
  Task<Found> connection_for(const Exchange& exchange, bool prefers_http1);

  /// Makes every exchange prefer HTTP/1.1 for a while.
  void avoid_http2();

 private:
  std::shared_ptr<Http2Connection> with_room(const Exchange& exchange, TimePoint heard_since);
  bool needs_another_dial() const;
  Task<> dial(Duration timeout);
  Task<std::optional<Failure>> add_connection(Duration timeout);
  Task<std::optional<Failure>> learn_if_it_speaks_http1(Duration timeout);

  std::shared_ptr<Pool> http1_;  // which also makes the connections
  std::string host_;
  std::vector<std::shared_ptr<Http2Connection>> connections_;  // the newest first
  // What a new one is expected to take, going by the last.
  std::size_t streams_expected_ = 100;
  std::uint64_t backlog_expected_ = 1 * gib;
  std::uint64_t window_expected_ = NGHTTP2_INITIAL_WINDOW_SIZE;
  std::size_t waiting_ = 0;
  std::uint64_t bytes_waiting_ = 0;
  std::uint64_t failures_ = 0;
  Failure last_failure_;
  Signal dialed_;
  TimePoint http1_only_until_;
  TimePoint avoided_until_;
  std::optional<bool> speaks_http1_;
  std::list<Task<>> dials_;
};

}  // namespace backstop
