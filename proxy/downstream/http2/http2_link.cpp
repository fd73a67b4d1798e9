#include "proxy/downstream/http2/http2_link.hpp"

#include <vector>

#include "policies/dialects/dialect.hpp"
#include "proxy/core/fact_headers.hpp"
#include "proxy/downstream/request_body.hpp"
#include "proxy/http/nghttp2_parts.hpp"

namespace backstop {

Http2Link::~Http2Link() {
  if (is_closed_ || (has_answered_ && has_whole_request_)) return;
  nghttp2_submit_rst_stream(wire_.session, NGHTTP2_FLAG_NONE, id_,
                            has_answered_ ? NGHTTP2_NO_ERROR : NGHTTP2_INTERNAL_ERROR);
  wire_.output.notify();
}

Task<std::optional<Request>> Http2Link::read_head(std::size_t /*limit*/) {
  auto read = std::move(*head_).request();
  head_.reset();
  if (is_closed_) co_return std::nullopt;
  if (auto* request = std::get_if<Request>(&read)) {
    is_head_request_ = request->method == "HEAD";
    co_return std::move(*request);
  }
  Response response = refusal(generic_dialect(), std::get<Problem>(read));
  write_facts(response);
  co_await within(now() + longest_linger, send(response));
  co_return std::nullopt;
}

Task<std::optional<Problem>> Http2Link::read_body(Request& request, const BodyTerms& terms) {
  const bool may_have_body =
      request.declared_length || has_had_data_ || !has_whole_request_ || request.method == "POST";
  if (!may_have_body) return ready<std::optional<Problem>>({});
  return read_request_body(
      *this, [this] { return send_interim("100"); }, request, terms);
}

Task<Progress> Http2Link::read_body(Payload& payload) {
  while (unread_.empty() && !has_whole_request_ && !is_gone()) co_await news_.wait_unless(false);
  if (is_gone()) co_return Progress{Progress::cut, Cause::dropped};
  payload.append(take_unread());
  co_return Progress{};
}

std::string Http2Link::take_unread() {
  if (!has_whole_request_ && !is_closed_) {
    nghttp2_session_consume_stream(wire_.session, id_, unread_.size());
    wire_.output.notify();
  }
  unread_memory_.release();
  std::string bytes;
  bytes.swap(unread_);
  return bytes;
}

Task<> Http2Link::until_gone() {
  while (!is_gone()) co_await news_.wait_unless(false);
}

Task<bool> Http2Link::send_interim(std::string_view status) {
  const nghttp2_nv field = as_field(":status", status);
  if (!is_closed_) nghttp2_submit_headers(wire_.session, NGHTTP2_FLAG_NONE, id_, nullptr, &field, 1, nullptr);
  wire_.output.notify();
  return ready(!is_closed_);
}

Task<std::optional<Progress>> Http2Link::send(Response& response) {
  if (is_closed_) co_return std::nullopt;
  if (is_head_request_ || response.status == 204 || response.status == 304) {
    send_head(response, std::nullopt, false);
    has_answered_ = true;
    co_return Progress{Progress::end};
  }
  send_head(response, response.stream ? response.stream_length : response.body.size(), true);
  if (!response.stream) {
    const bool written = co_await write(response.body, true);
    co_return written ? std::optional{Progress{Progress::end}} : std::nullopt;
  }
  std::exchange(response.headers, {});  // a stream lasts
  auto relaying = relay(*response.stream);
  auto gone = until_gone();
  co_await either(relaying, gone);
  co_return relaying.done() ? relaying.result() : std::nullopt;
}

void Http2Link::send_head(const Response& response, std::optional<std::uint64_t> length, bool has_body) {
  const std::string status = std::to_string(response.status);
  const std::string length_text = std::to_string(length.value_or(0));
  std::vector<nghttp2_nv> fields{as_field(":status", status)};
  for (std::size_t i = 0; i < response.headers.size(); ++i)
    fields.push_back(as_field(response.headers[i].name, response.headers[i].value));
  if (length) fields.push_back(as_field("content-length", length_text));
  const nghttp2_data_provider body{{}, wire_.give_body};
  nghttp2_submit_response(wire_.session, id_, fields.data(), fields.size(), has_body ? &body : nullptr);
  wire_.output.notify();
}

Task<std::optional<Progress>> Http2Link::relay(Body& stream) {
  for (;;) {
    std::string bytes;
    const Progress progress = co_await stream.read(bytes);
    const MemoryLease lease(bytes.capacity());
    note_writing();
    const bool written = co_await write(bytes, !progress.goes_on() && progress.flow != Progress::cut);
    note_written();
    if (!written) co_return std::nullopt;
    if (!progress.goes_on()) co_return progress;
  }
}

Task<bool> Http2Link::write(std::string_view bytes, bool last) {
  const OnExit forget([this] {
    ends_with_unsent_ = false;
    unsent_ = {};
  });
  unsent_ = bytes;
  ends_with_unsent_ = last;
  if (!is_closed_) nghttp2_session_resume_data(wire_.session, id_);
  wire_.output.notify();
  const auto is_given = [&] { return last ? has_answered_ : unsent_.empty(); };
  while (!is_given() && !is_closed_) co_await news_.wait_unless(false);
  const bool was_given = is_given();
  if (was_given && last) co_await wire_.written.wait_unless(!wire_.is_writing);  // or a shutdown could lose it
  co_return was_given;
}

ssize_t Http2Link::give_body(std::span<char> into, std::uint32_t& flags) {
  if (unsent_.empty() && !ends_with_unsent_) return NGHTTP2_ERR_DEFERRED;
  const std::size_t count = unsent_.copy(into.data(), into.size());
  unsent_.remove_prefix(count);
  has_answered_ = unsent_.empty() && ends_with_unsent_;
  if (has_answered_) flags |= NGHTTP2_DATA_FLAG_EOF;
  if (unsent_.empty()) news_.notify();
  return static_cast<ssize_t>(count);
}

Task<> Http2Link::break_off(std::string last_bytes, bool cleanly) {
  co_await within(now() + longest_linger, write(last_bytes, cleanly));
  co_await sleep_for(time_to_read_error);
}

void Http2Link::close_after_answer() {
  // A client that has a connection for each call may drop this one, answer and all, when it is told to make no more.
  if (id_ > 1) nghttp2_submit_shutdown_notice(wire_.session);
}

Task<> Http2Link::close() {
  for (const TimePoint limit = now() + longest_linger; !has_whole_request_ && !is_closed_ && now() < limit;) {
    take_unread();
    auto news = news_.next();
    co_await done_by(news, limit);
  }
}

void Http2Link::stop_reading() {
  is_unread_ = true;
  news_.notify();
}

void Http2Link::note_data(std::string_view bytes) {
  has_had_data_ = true;
  if (!is_closed_ && unread_memory_.cover(unread_.size() + bytes.size(), Need::essential)) {
    unread_ += bytes;
  } else if (!std::exchange(is_closed_, true)) {
    nghttp2_submit_rst_stream(wire_.session, NGHTTP2_FLAG_NONE, id_, NGHTTP2_REFUSED_STREAM);
  }
  news_.notify();
}

void Http2Link::note_end_of_request() {
  has_whole_request_ = !is_closed_;
  news_.notify();
}

void Http2Link::note_closed() {
  is_closed_ = true;
  news_.notify();
}

}  // namespace backstop
