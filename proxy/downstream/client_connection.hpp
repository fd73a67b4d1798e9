#pragma once

#include "proxy/downstream/client_link.hpp"
#include "proxy/http/reader.hpp"

namespace backstop {

struct SessionHost;

/// A client on a real socket, in HTTP/1.1.
class ClientConnection final : public ClientLink {
 public:
  explicit ClientConnection(FileDescriptor socket) : stream_(Socket(std::move(socket))) {}

  Task<bool> secure(const TlsContext& tls);
  bool is_tls() const override { return stream_.is_tls(); }

  Task<std::optional<Request>> read_head(std::size_t limit) override;
  Task<std::optional<Problem>> read_body(Request& request, const BodyTerms& terms) override;
  Task<> until_gone() override { return reader_.until_closed(); }
  Task<bool> send_processing() override;
  Task<std::optional<Progress>> send(Response& response) override;
  Task<> break_off(std::string last_bytes, bool cleanly) override;
  Task<> tunnel(Response& response) override;

  bool keeps_alive() const override { return keep_alive_; }
  void close_after_answer() override { keep_alive_ = false; }
  Task<> close() override;
  void stop_reading() override { stream_.socket().stop_receiving(); }

  /// Whether read_head() gave nothing because the client opened with HTTP/2, which is then for serve_http2().
  bool turns_to_http2() const { return turns_to_http2_; }
  Task<> serve_http2(SessionHost& host);

  /// Answers the first request with 503 and closes, for a connection that is one too many.
  Task<> turn_away(std::size_t head_limit);

 private:
  Task<std::optional<Request>> refuse(Problem problem);

  Task<std::optional<Progress>> relay(Response& response);
  /// Adds the chunk's own header to `head`, which must outlive the task.
  Task<bool> write_piece(std::string& head, std::string_view bytes, bool last);
  Task<> forward_to(Body& upstream);

  Stream stream_;
  MessageReader reader_{stream_};
  bool keep_alive_ = true;
  bool http_1_0_ = false;
  bool head_request_ = false;
  bool chunked_answer_ = false;
  bool may_still_send_ = false;  // the client, after we have stopped reading
  bool has_body_ = false;
  bool has_had_request_ = false;
  bool turns_to_http2_ = false;
};

}  // namespace backstop
