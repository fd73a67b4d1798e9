#include "proxy/downstream/client_connection.hpp"

#include <fmt/format.h>

#include "policies/dialects/dialect.hpp"
#include "proxy/core/fact_headers.hpp"
#include "proxy/downstream/http2/http2_server.hpp"
#include "proxy/downstream/request_body.hpp"
#include "proxy/http/writer.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

constexpr Duration handshake_time = 10s;
constexpr Duration time_to_turn_away = 1s;
constexpr std::size_t largest_idle_buffer = 4 * kib;
constexpr std::size_t memory_to_linger = 3 * kib;

}  // namespace

Task<bool> ClientConnection::secure(const TlsContext& tls) {
  const auto result = co_await within(now() + handshake_time, stream_.handshake(tls.accept()));
  co_return result && !*result;
}

Task<std::optional<Request>> ClientConnection::read_head(std::size_t limit) {
  head_request_ = false;
  auto reading = reader_.read_head(Parser::Expect::request, limit);
  bool had_begun = false;
  for (Duration waited{};; waited += head_check) {
    const bool done = co_await done_by(reading, now() + head_check);
    if (done) break;
    if (waited >= longest_idle) co_return std::nullopt;
    if (!std::exchange(had_begun, reader_.has_unread())) continue;
    Problem problem{408, "request_timeout", "the request's head came too slowly"};
    co_return co_await refuse(std::move(problem));
  }

  auto result = reading.result();
  if (const auto* error = std::get_if<ReadError>(&result)) {
    turns_to_http2_ = *error == ReadError::http2 && !has_had_request_;
    if (*error == ReadError::closed || turns_to_http2_) co_return std::nullopt;
    Problem problem{400, "bad_request", "this is not a valid HTTP/1.1 request, or its framing is ambiguous"};
    if (*error == ReadError::too_large) problem = head_too_large(limit);
    co_return co_await refuse(std::move(problem));
  }

  Head& head = std::get<Head>(result);
  keep_alive_ = head.keep_alive;
  http_1_0_ = head.http_1_0;
  head_request_ = head.method == "HEAD";
  has_body_ = head.chunked || head.content_length;
  has_had_request_ = true;
  const bool wants_websocket = head.method == "GET" && lists_token(head.headers.get("upgrade"), "websocket");
  head.headers.remove_hop_by_hop();
  co_return Request{std::move(head.method), std::move(head.target), std::move(head.headers), nullptr, wants_websocket,
                    head.content_length,    head.http_1_0};
}

Task<std::optional<Request>> ClientConnection::refuse(Problem problem) {
  keep_alive_ = false;
  may_still_send_ = true;
  Response response = refusal(generic_dialect(), problem);
  write_facts(response);
  co_await within(now() + longest_linger, send(response));
  co_return std::nullopt;
}

Task<std::optional<Problem>> ClientConnection::read_body(Request& request, const BodyTerms& terms) {
  if (!has_body_) return ready<std::optional<Problem>>({});
  const auto say_continue = [this] {
    return http_1_0_ ? ready(false) : stream_.write("HTTP/1.1 100 Continue\r\n\r\n");
  };
  return read_request_body(reader_, say_continue, request, terms);
}

Task<bool> ClientConnection::send_processing() {
  return http_1_0_ ? ready(false) : stream_.write("HTTP/1.1 102 Processing\r\n\r\n");
}

Task<std::optional<Progress>> ClientConnection::send(Response& response) {
  if (!reader_.body_is_done()) {
    keep_alive_ = false;
    may_still_send_ = true;
  }
  const bool bodiless = head_request_ || response.status == 204 || response.status == 304;
  if (response.stream && !bodiless) {
    auto relaying = relay(response);
    auto gone = reader_.until_closed();
    co_await either(relaying, gone);
    co_return relaying.done() ? relaying.result() : std::nullopt;
  }
  std::string framing = bodiless ? "" : content_length_line(response.body.size());
  if (!keep_alive_) framing += "Connection: close\r\n";
  const std::string head = response_head(response, framing);
  const auto body = bodiless ? std::string_view{} : response.body;
  const bool written = co_await stream_.write(head, body);
  co_return written ? std::optional{Progress{Progress::end}} : std::nullopt;
}

Task<std::optional<Progress>> ClientConnection::relay(Response& response) {
  // Never "Connection: close" here: with it, Node takes a broken stream for a whole one.
  chunked_answer_ = !response.stream_length && !http_1_0_;
  std::string head = response_head(response, chunked_answer_          ? "Transfer-Encoding: chunked\r\n"
                                             : response.stream_length ? content_length_line(*response.stream_length)
                                                                      : "");
  std::exchange(response.headers, {});  // a stream lasts, and these are a tenth of its memory
  reader_.free_spare_buffer();
  MemoryLease lease;
  for (std::string bytes;; bytes.clear()) {
    auto reading = response.stream->read(bytes);
    if (!reading.start()) {
      if (bytes.capacity() > largest_idle_buffer) bytes.shrink_to_fit();
      lease.release();
      if (!head.empty()) co_await stream_.write(head);
      head.clear();
    }
    const Progress progress = co_await reading;
    if (bytes.capacity() > std::max(2 * bytes.size(), largest_idle_buffer)) bytes.shrink_to_fit();
    lease.hold(bytes.capacity());
    note_writing();
    const bool written = co_await write_piece(head, bytes, !progress.goes_on() && progress.flow != Progress::cut);
    note_written();
    head.clear();
    head.shrink_to_fit();
    if (!written) co_return std::nullopt;
    if (!progress.goes_on()) co_return progress;
  }
}

Task<bool> ClientConnection::write_piece(std::string& head, std::string_view bytes, bool last) {
  std::string_view tail;
  if (chunked_answer_ && !bytes.empty()) {
    head += chunk_header(bytes.size());
    tail = last ? "\r\n0\r\n\r\n" : "\r\n";
  } else if (chunked_answer_ && last) {
    tail = "0\r\n\r\n";
  }
  return stream_.write(head, bytes, tail);
}

Task<> ClientConnection::break_off(std::string last_bytes, bool cleanly) {
  keep_alive_ = false;
  if (http_1_0_ && !cleanly) stream_.socket().reset_on_close();  // its streams end with the connection
  if (last_bytes.empty() && !http_1_0_ && !cleanly) co_return;
  std::string head;
  co_await within(now() + longest_linger, write_piece(head, last_bytes, cleanly));
  co_await sleep_for(time_to_read_error);
}

Task<> ClientConnection::tunnel(Response& response) {
  keep_alive_ = false;
  reader_.read_until_close();
  std::string bytes = response_head(response, "Connection: Upgrade\r\nUpgrade: websocket\r\n");
  auto outward = forward_to(*response.stream);
  for (Progress progress;;) {
    const bool written = co_await stream_.write(bytes);
    if (!written || !progress.goes_on()) co_return;
    bytes.clear();
    auto inward = response.stream->read(bytes);
    co_await either(inward, outward);
    if (!inward.done()) co_return;
    progress = inward.result();
  }
}

Task<> ClientConnection::forward_to(Body& upstream) {
  for (std::string bytes;; bytes.clear()) {
    const Progress progress = co_await reader_.read_body(bytes);
    const bool written = co_await upstream.write(bytes);
    if (!written || !progress.goes_on()) co_return;
  }
}

Task<> ClientConnection::serve_http2(SessionHost& host) {
  const auto server = std::make_unique<Http2Server>(host, stream_);
  co_await server->run(reader_.take_unread());
  turns_to_http2_ = false;
  may_still_send_ = true;
  co_await close();
}

Task<> ClientConnection::turn_away(std::size_t head_limit) {
  co_await within(now() + time_to_turn_away, read_head(head_limit));
  if (turns_to_http2_) co_return;
  Response response = error_response(
      generic_dialect(),
      {503, "too_many_connections", "the proxy has all the connections it may have (limits.connections)"},
      GaveUp::not_retryable);
  keep_alive_ = false;
  co_await within(now() + time_to_turn_away, send(response));
  auto closing = close();
  co_await done_by(closing, now() + time_to_turn_away);
}

Task<> ClientConnection::close() {
  if (turns_to_http2_) co_return;
  stream_.finish_writing();
  MemoryLease lease;
  if (!lease.cover(memory_to_linger, Need::essential)) co_return;
  const TimePoint limit = now() + longest_linger;
  reader_.read_until_close();
  for (std::string discarded; may_still_send_ && now() < limit; discarded.clear()) {
    const auto progress = co_await within(limit, reader_.read_body(discarded));
    may_still_send_ = progress && progress->goes_on();
  }
}

}  // namespace backstop
