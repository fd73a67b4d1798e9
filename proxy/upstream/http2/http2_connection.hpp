#pragma once

#include <nghttp2/nghttp2.h>

#include <unordered_map>

#include "proxy/upstream/http2/http2_stream.hpp"
#include "proxy/upstream/pool.hpp"

namespace backstop {

/// An HTTP/2 connection, on nghttp2. It always reads, and each stream has a window of its own, so a reader that stalls
/// holds up no other.
class Http2Connection {
 public:
  Http2Connection(std::unique_ptr<Stream> connected, std::string host);
  Http2Connection(const Http2Connection&) = delete;
  ~Http2Connection();

  /// Ends when the server has said how many streams it allows, or the connection has failed.
  Task<> until_ready();

  std::size_t most_streams() const;
  /// How much of one request's body the server takes in a round trip.
  std::uint64_t upload_window() const;
  /// Requests wait for the server's window together. Behind more than this, a new connection is quicker.
  std::uint64_t longest_backlog() const { return 4 * widest_window_; }
  bool has_room(std::uint64_t upload = 0) const;
  bool is_over() const { return stream_ == nullptr; }
  const Failure& failure() const { return failure_; }
  TimePoint last_heard() const { return last_heard_; }

  /// Asks the kernel whether the server has closed it, and not just the loop.
  void probe();

  /// Sends a request. `stream` must stay where it is until close().
  void open(Http2Stream& stream, const Request& request, std::string_view authority, std::string_view path);

  /// Moves a stream's unread bytes to `out`, and lets the server send as many more.
  void take(Http2Stream& stream, std::string& out);

  /// Resets the stream, if it has not ended.
  void close(Http2Stream& stream);

 private:
  using End = Http2Stream::End;
  struct Callbacks;

  static constexpr std::int32_t narrow_window = 64 * kib;

  nghttp2_session* new_session();
  static nghttp2_data_source_read_callback body_reader();
  Task<> run();
  Task<> read_frames();
  Task<> write_frames();
  Task<> watch_health();
  Task<> resume_when_body_comes(Http2Stream& stream);
  bool receive();
  void end(Http2Stream& stream, End how);
  void forget(Http2Stream& stream);

  std::unique_ptr<Stream> stream_;
  std::unique_ptr<nghttp2_session, void (*)(nghttp2_session*)> session_;
  std::string host_;
  MemoryLease memory_{64 * kib};
  std::unordered_map<std::int32_t, Http2Stream*> streams_;
  Signal output_;
  Signal readiness_;
  bool is_ready_ = false;
  bool is_failing_ = false;
  bool is_overloaded_ = false;
  std::int32_t last_id_taken_ = 0;  // by the server's GOAWAY
  std::uint64_t backlog_ = 0;       // of request bodies
  std::uint64_t widest_window_ = NGHTTP2_INITIAL_CONNECTION_WINDOW_SIZE;
  TimePoint last_heard_ = now();
  TimePoint last_used_ = now();
  TimePoint busy_since_ = now();
  Failure failure_;
  Task<> running_;
};

}  // namespace backstop
