#pragma once

#include "proxy/http/reader.hpp"

namespace backstop {

/// The server's side of one HTTP/1.1 connection.
class ClientConnection {
 public:
  explicit ClientConnection(FileDescriptor socket) : stream_(Socket(std::move(socket))) {}

  Task<bool> secure(const TlsContext& tls);
  bool is_tls() const { return stream_.is_tls(); }

  /// The next request, without its body. Gives nothing when there will be none, and has then said why if it could.
  Task<std::optional<Request>> read_head(std::size_t limit);

  /// Reads the body of the request just read. Gives a problem of status 0 if the client left.
  Task<std::optional<Problem>> read_body(Request& request, std::uint64_t limit, const std::string& spool_directory,
                                         TimePoint deadline);

  /// Ends when the client leaves. Meanwhile it sends a 102 at every `heartbeat`.
  Task<> until_gone(std::optional<Duration> heartbeat);

  /// Sends an answer, and gives how its body ended, or nothing if the client left. After a cut, call abort().
  Task<std::optional<Progress>> send(Response& response);

  /// Sends `last_bytes`, and ends the stream in a way that no client takes for its end. Do not close().
  Task<> abort(std::string last_bytes);

  /// Sends a 101, and then relays bytes both ways until either side closes.
  Task<> tunnel(Response& response);

  bool keeps_alive() const { return keep_alive_; }
  void close_after_answer() { keep_alive_ = false; }

  /// Lets a client that is still sending read our last answer, which an immediate close would destroy.
  Task<> close();

  /// Makes the client count as gone to whoever reads or watches. We can still write.
  void stop_reading() { stream_.socket().stop_receiving(); }

 private:
  Task<std::optional<Request>> refuse(Problem problem);
  Task<> beat_until_gone(Duration heartbeat);
  Task<std::optional<Progress>> relay(Response& response);
  Task<bool> write_piece(std::string head, std::string_view bytes, bool last);
  Task<> forward_to(Body& upstream);

  Stream stream_;
  MessageReader reader_{stream_};
  bool keep_alive_ = true;
  bool http_1_0_ = false;
  bool head_request_ = false;
  bool chunked_answer_ = false;
  bool may_still_send_ = false;  // the client, after we have stopped reading
  bool has_body_ = false;
  std::optional<std::uint64_t> body_length_;
};

}  // namespace backstop
