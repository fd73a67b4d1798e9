#pragma once

#include <nghttp2/nghttp2.h>

#include <span>

#include "proxy/async/signal.hpp"
#include "proxy/downstream/client_link.hpp"
#include "proxy/downstream/http2/http2_head.hpp"

namespace backstop {

/// What the streams of one connection share.
struct Http2Wire {
  nghttp2_session* session;
  nghttp2_data_source_read_callback give_body;
  bool is_tls;
  Signal output;  // there may be frames to send
  bool is_writing = false;
  Signal written;
};

/// One stream, as a connection that carries one request. Destroying it resets the stream, unless that has ended.
class Http2Link final : public ClientLink {
 public:
  Http2Link(Http2Wire& wire, std::int32_t id, Http2Head head) : wire_(wire), id_(id), head_(std::move(head)) {}
  Http2Link(const Http2Link&) = delete;
  ~Http2Link() override;

  bool is_tls() const override { return wire_.is_tls; }
  Task<std::optional<Request>> read_head(std::size_t limit) override;
  Task<std::optional<Problem>> read_body(Request& request, const BodyTerms& terms) override;
  Task<> until_gone() override;
  Task<bool> send_processing() override { return send_interim("102"); }
  Task<std::optional<Progress>> send(Response& response) override;
  Task<> break_off(std::string last_bytes, bool cleanly) override;
  Task<> tunnel(Response& /*response*/) override { co_return; }  // no request here can ask for one
  bool keeps_alive() const override { return head_.has_value(); }
  void close_after_answer() override;
  Task<> close() override;
  void stop_reading() override;

  // For read_request_body().
  bool body_is_done() const { return has_whole_request_ && unread_.empty(); }
  Task<Progress> read_body(Payload& payload);

  // For the connection.
  std::int32_t id() const { return id_; }
  void note_data(std::string_view bytes);
  void note_end_of_request();
  void note_closed();
  ssize_t give_body(std::span<char> into, std::uint32_t& flags);

 private:
  bool is_gone() const { return is_unread_ || (is_closed_ && !has_answered_); }
  std::string take_unread();
  Task<bool> send_interim(std::string_view status);
  void send_head(const Response& response, std::optional<std::uint64_t> length, bool has_body);
  Task<std::optional<Progress>> relay(Body& stream);
  Task<bool> write(std::string_view bytes, bool last);

  Http2Wire& wire_;
  std::int32_t id_;
  std::optional<Http2Head> head_;
  std::string unread_;
  MemoryLease unread_memory_;
  std::string_view unsent_;
  Signal news_;
  bool is_head_request_ = false;
  bool has_whole_request_ = false;
  bool has_had_data_ = false;
  bool is_unread_ = false;  // by us, from now on
  bool is_closed_ = false;
  bool ends_with_unsent_ = false;
  bool has_answered_ = false;  // to the last byte
};

}  // namespace backstop
