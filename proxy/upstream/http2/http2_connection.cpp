#include "proxy/upstream/http2/http2_connection.hpp"

#include <fmt/format.h>

#include "proxy/http/nghttp2_parts.hpp"
#include "text/strings.hpp"

namespace backstop {

namespace {

constexpr std::int32_t wide_window = 4 * mib;     // for a download whose reader keeps up
constexpr std::size_t most_streams_wanted = 256;  // all of which one lost packet delays, and one reset ends

constexpr Duration silence_before_ping = 10s;
constexpr Duration wait_for_ping = 15s;

}  // namespace

Http2Connection::Http2Connection(std::unique_ptr<Stream> connected, std::string host)
    : stream_(std::move(connected)), session_(new_session(), nghttp2_session_del), host_(std::move(host)) {
  ++pool_statistics.opened;
  ++pool_statistics.open;
  const std::array<nghttp2_settings_entry, 2> settings{
      {{NGHTTP2_SETTINGS_ENABLE_PUSH, 0}, {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, narrow_window}}};
  nghttp2_submit_settings(session_.get(), NGHTTP2_FLAG_NONE, settings.data(), settings.size());
  nghttp2_session_set_local_window_size(session_.get(), NGHTTP2_FLAG_NONE, 0, NGHTTP2_MAX_WINDOW_SIZE / 2);
  (running_ = run()).start();
}

Http2Connection::~Http2Connection() { pool_statistics.open -= is_over() ? 0 : 1; }

Task<> Http2Connection::until_ready() { co_await readiness_.wait_unless(is_ready_ || is_over()); }

std::size_t Http2Connection::most_streams() const {
  return std::min<std::size_t>(
      nghttp2_session_get_remote_settings(session_.get(), NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS),
      most_streams_wanted);
}

std::uint64_t Http2Connection::upload_window() const {
  return std::min<std::uint64_t>(
      nghttp2_session_get_remote_settings(session_.get(), NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE), widest_window_);
}

bool Http2Connection::has_room(std::uint64_t upload) const {
  return !is_over() && !is_failing_ && !is_overloaded_ && streams_.size() < most_streams() &&
         (backlog_ == 0 || backlog_ + upload <= longest_backlog()) &&
         nghttp2_session_check_request_allowed(session_.get()) != 0;
}

void Http2Connection::probe() {
  stream_->socket().assume_input();
  // To the end, since no event would tell the reader of what TLS has taken in already.
  while (!is_failing_ && receive()) {
  }
}

void Http2Connection::open(Http2Stream& stream, const Request& request, std::string_view authority,
                           std::string_view path) {
  std::vector<nghttp2_nv> fields{as_field(":method", request.method), as_field(":scheme", "https"),
                                 as_field(":authority", request.headers.find("host").value_or(authority)),
                                 as_field(":path", path)};
  fields.reserve(fields.size() + request.headers.size() + 1);
  for (std::size_t i = 0; i < request.headers.size(); ++i) {
    if (const auto [name, value] = request.headers[i]; !iequals(name, "host")) fields.push_back(as_field(name, value));
  }
  const std::string length = request.body ? std::to_string(request.body->size()) : "";
  if (request.body) fields.push_back(as_field("content-length", length));
  if (request.body && request.body->size() > 0) stream.request_body = request.body;
  const nghttp2_data_provider body{{}, body_reader()};
  const auto id = nghttp2_submit_request(session_.get(), nullptr, fields.data(), fields.size(),
                                         stream.request_body ? &body : nullptr, nullptr);
  if (id < 0) return end(stream, End::refused);
  if (streams_.empty()) busy_since_ = now();
  streams_.emplace(stream.id = id, &stream);
  backlog_ += request.body_size();
  output_.notify();
}

void Http2Connection::take(Http2Stream& stream, std::string& out) {
  const std::size_t count = stream.unread.size();
  out += std::exchange(stream.unread, {});
  stream.unread.shrink_to_fit();
  stream.unread_memory.release();
  if (stream.id == 0 || stream.end != End::not_yet) return;
  nghttp2_session_consume_stream(session_.get(), stream.id, count);
  // Events trickle in, and only a download comes in such pieces.
  if (count >= 8 * kib) stream.bytes_read_in_bulk += count;
  if (stream.bytes_read_in_bulk >= narrow_window / 2 && stream.window_memory.cover(wide_window, Need::spares_disk))
    nghttp2_session_set_local_window_size(session_.get(), NGHTTP2_FLAG_NONE, stream.id, wide_window);
  if (nghttp2_session_want_write(session_.get()) != 0) output_.notify();
}

void Http2Connection::close(Http2Stream& stream) { end(stream, End::dropped); }

void Http2Connection::end(Http2Stream& stream, End how) {
  if (stream.end == End::not_yet) stream.end = how;
  stream.news.notify();
  last_used_ = now();
  if (stream.id == 0) return;
  nghttp2_submit_rst_stream(session_.get(), NGHTTP2_FLAG_NONE, stream.id, NGHTTP2_CANCEL);
  forget(stream);
  output_.notify();
}

void Http2Connection::forget(Http2Stream& stream) {
  streams_.erase(std::exchange(stream.id, 0));
  if (stream.request_body) backlog_ -= stream.request_body->size() - stream.bytes_sent;
}

Task<> Http2Connection::resume_when_body_comes(Http2Stream& stream) {
  const auto body = stream.request_body;
  co_await body->until_it_has(stream.bytes_sent + 1);
  nghttp2_session_resume_data(session_.get(), stream.id);
  output_.notify();
}

Task<> Http2Connection::run() {
  failure_ = {Cause::dropped, true, fmt::format("{} closed the connection before it responded", host_)};
  {
    auto reading = read_frames();
    auto writing = write_frames();
    auto watching = watch_health();
    writing.start();
    co_await either(reading, watching);
  }
  if (stream_->certificate_refusal() != nullptr) failure_ = certificate_refused(*stream_, host_);
  for (const auto& [id, stream] : std::exchange(streams_, {})) {
    stream->id = 0;
    end(*stream, stream->has_sent_head ? End::dropped : End::refused);
  }
  stream_.reset();
  --pool_statistics.open;
  readiness_.notify();
}

/// Takes in what has come, and gives whether there may be more.
bool Http2Connection::receive() {
  thread_local std::vector<char> bytes(64 * kib);
  const Transfer got = stream_->read(bytes);
  if (got.status == Transfer::would_block) return false;
  last_heard_ = now();
  is_failing_ = is_failing_ || got.status != Transfer::moved || !take_frames(session_.get(), {bytes.data(), got.bytes});
  widest_window_ =
      std::max<std::uint64_t>(widest_window_, std::max(0, nghttp2_session_get_remote_window_size(session_.get())));
  if (is_failing_ || nghttp2_session_want_read(session_.get()) == 0) stream_->socket().stop_receiving();
  if (nghttp2_session_want_write(session_.get()) != 0) output_.notify();
  return true;
}

Task<> Http2Connection::read_frames() {
  while (!is_failing_) {
    if (receive()) {
      co_await take_turns();
    } else {
      co_await stream_->readable();
    }
  }
}

/// A failed write is left for the reader to find, after the responses that came before it.
Task<> Http2Connection::write_frames() {
  for (bool written = true; written;) {
    const std::string frames = frames_to_send(session_.get());
    if (frames.empty()) {
      if (nghttp2_session_want_read(session_.get()) == 0) stream_->socket().stop_receiving();
      co_await output_.wait_unless(false);
    } else {
      written = co_await stream_->write(frames);
    }
  }
}

/// Ends when the connection has been idle for long, or does not answer a PING.
Task<> Http2Connection::watch_health() {
  while (!streams_.empty() || now() < last_used_ + longest_pooled) {
    const TimePoint ping_due = (streams_.empty() ? now() : std::max(last_heard_, busy_since_)) + silence_before_ping;
    if (now() < ping_due) {
      co_await sleep_until(ping_due);
      continue;
    }
    nghttp2_submit_ping(session_.get(), NGHTTP2_FLAG_NONE, nullptr);
    output_.notify();
    const TimePoint pinged = now();
    co_await sleep_for(wait_for_ping);
    if (last_heard_ >= pinged) continue;
    failure_.detail = fmt::format("the connection to {} is dead: it answered no PING", host_);
    break;
  }
}

}  // namespace backstop
