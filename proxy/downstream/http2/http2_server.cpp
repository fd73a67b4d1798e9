#include "proxy/downstream/http2/http2_server.hpp"

#include <array>

#include "proxy/http/nghttp2_parts.hpp"
#include "proxy/net/event_loop.hpp"

namespace backstop {
namespace {

constexpr std::uint32_t most_streams_of_a_client = 256;
constexpr std::size_t most_queued_frames = 2048;  // for a client that sends and does not read

/// A reset frees its stream's place at once, so without these a client could start calls without bound.
constexpr int most_resets_at_once = 1000;
constexpr Duration time_for_each_reset = 30ms;

}  // namespace

/// These only note what came and queue tasks, so nothing is destroyed while nghttp2 is at work.
struct Http2Server::Callbacks {
  static Http2Server& self(void* user) { return *static_cast<Http2Server*>(user); }

  static Http2Link* find(void* user, std::int32_t id) {
    const auto found = self(user).links_.find(id);
    return found == self(user).links_.end() ? nullptr : &found->second;
  }

  static bool opens_stream(const nghttp2_frame* frame) {
    return frame->hd.type == NGHTTP2_HEADERS && frame->headers.cat == NGHTTP2_HCAT_REQUEST;
  }

  static int on_head(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* user) {
    if (opens_stream(frame)) self(user).head_.emplace(self(user).host_.settings->limits.request_header_size);
    return 0;
  }

  static int on_header(nghttp2_session* /*session*/, const nghttp2_frame* frame, const std::uint8_t* name,
                       std::size_t name_size, const std::uint8_t* value, std::size_t value_size, std::uint8_t /*flags*/,
                       void* user) {
    if (!opens_stream(frame)) return 0;  // trailers are dropped
    return self(user).head_->add(as_text(name, name_size), as_text(value, value_size)) ? 0
                                                                                       : NGHTTP2_ERR_CALLBACK_FAILURE;
  }

  static int on_frame(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* user) {
    Http2Server& server = self(user);
    const std::int32_t id = frame->hd.stream_id;
    if (frame->hd.type == NGHTTP2_RST_STREAM) server.note_reset();
    if (opens_stream(frame)) {
      server.unserved_.push_back(
          &server.links_.try_emplace(id, server.wire_, id, std::move(*server.head_)).first->second);
      server.head_.reset();
    }
    const bool ends = (frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA) &&
                      (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
    if (Http2Link* link = find(user, id); ends && link != nullptr) link->note_end_of_request();
    return server.is_flooded_ ? NGHTTP2_ERR_CALLBACK_FAILURE : 0;
  }

  static int on_invalid_frame(nghttp2_session* /*session*/, const nghttp2_frame* /*frame*/, int /*error*/, void* user) {
    self(user).note_reset();
    return self(user).is_flooded_ ? NGHTTP2_ERR_CALLBACK_FAILURE : 0;
  }

  static int on_data(nghttp2_session* session, std::uint8_t /*flags*/, std::int32_t id, const std::uint8_t* bytes,
                     std::size_t size, void* user) {
    nghttp2_session_consume_connection(session, size);
    if (Http2Link* link = find(user, id)) link->note_data(as_text(bytes, size));
    return 0;
  }

  static int on_close(nghttp2_session* /*session*/, std::int32_t id, std::uint32_t /*error*/, void* user) {
    Http2Link* link = find(user, id);
    if (link != nullptr) link->note_closed();
    if (link == nullptr && id == nghttp2_session_get_last_proc_stream_id(self(user).session_.get()))
      self(user).head_.reset();
    return 0;
  }

  static ssize_t give_body(nghttp2_session* /*session*/, std::int32_t id, std::uint8_t* into, std::size_t room,
                           std::uint32_t* flags, nghttp2_data_source* /*source*/, void* user) {
    Http2Link* link = find(user, id);
    return link == nullptr ? ssize_t{NGHTTP2_ERR_DEFERRED}
                           : link->give_body({reinterpret_cast<char*>(into), room}, *flags);
  }
};

Http2Server::Http2Server(SessionHost& host, Stream& stream)
    : host_(host),
      stream_(stream),
      session_(new_session(), nghttp2_session_del),
      wire_{session_.get(), Callbacks::give_body, stream.is_tls()} {
  host.sessions.insert(this);
  const nghttp2_settings_entry streams{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, most_streams_of_a_client};
  nghttp2_submit_settings(session_.get(), NGHTTP2_FLAG_NONE, &streams, 1);
  // Each stream's own window is the bound, so that one which waits holds up no other.
  nghttp2_session_set_local_window_size(session_.get(), NGHTTP2_FLAG_NONE, 0, NGHTTP2_MAX_WINDOW_SIZE / 2);
}

nghttp2_session* Http2Server::new_session() {
  nghttp2_session_callbacks* callbacks = nullptr;
  nghttp2_option* options = nullptr;
  nghttp2_session* session = nullptr;
  const OnExit free_both([&] {
    nghttp2_session_callbacks_del(callbacks);
    nghttp2_option_del(options);
  });
  if (nghttp2_session_callbacks_new(&callbacks) != 0 || nghttp2_option_new(&options) != 0) throw std::bad_alloc();
  nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, Callbacks::on_head);
  nghttp2_session_callbacks_set_on_header_callback(callbacks, Callbacks::on_header);
  nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, Callbacks::on_frame);
  nghttp2_session_callbacks_set_on_invalid_frame_recv_callback(callbacks, Callbacks::on_invalid_frame);
  nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, Callbacks::on_data);
  nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, Callbacks::on_close);
  nghttp2_option_set_no_auto_window_update(options, 1);
  nghttp2_option_set_no_closed_streams(options, 1);
  nghttp2_option_set_no_rfc9113_leading_and_trailing_ws_validation(options, 1);  // as lenient as HTTP/1.1
  nghttp2_option_set_max_send_header_block_length(options, 2 * mib);
  if (nghttp2_session_server_new2(&session, callbacks, this, options) != 0) throw std::bad_alloc();
  return session;
}

Task<> Http2Server::run(std::string opening) {
  auto writing = write_frames();
  writing.start();
  if (receive(std::exchange(opening, {}))) {
    auto reading = read_frames();
    auto watching = until_idle_or_slow();
    co_await either(reading, watching);
  }
  is_reading_ = false;
  for (auto& [id, link] : links_) link.note_closed();
  while (!links_.empty()) co_await link_ended_.wait_unless(false);

  nghttp2_session_terminate_session(session_.get(), is_flooded_ ? NGHTTP2_ENHANCE_YOUR_CALM : NGHTTP2_NO_ERROR);
  wire_.output.notify();
  co_await done_by(writing, now() + longest_linger);
}

void Http2Server::cut_off() {
  if (links_.empty()) stream_.socket().stop_receiving();
}

void Http2Server::note_reset() {
  resets_paid_off_ = std::max(resets_paid_off_, now()) + time_for_each_reset;
  is_flooded_ |= resets_paid_off_ > now() + most_resets_at_once * time_for_each_reset;
}

/// Calls start only after all these bytes, so one that is reset among them costs nothing.
bool Http2Server::receive(std::string_view bytes) {
  const bool goes_on = take_frames(session_.get(), bytes);
  is_flooded_ |= nghttp2_session_get_outbound_queue_size(session_.get()) > most_queued_frames;
  for (auto task = serving_.begin(); task != serving_.end();) {
    if (task->done()) Loop::current().spawn(std::move(*task));  // which reports its exception, if it had one
    task = *task ? std::next(task) : serving_.erase(task);
  }
  for (Http2Link* link : std::exchange(unserved_, {})) {
    if (!goes_on || is_flooded_) link->note_closed();
    serving_.emplace_back(serve(*link)).start();
  }
  wire_.output.notify();
  return goes_on && !is_flooded_ && nghttp2_session_want_read(session_.get()) != 0;
}

Task<> Http2Server::serve(Http2Link& link) {
  const OnExit forget([this, id = link.id()] {
    links_.erase(id);
    idle_since_ = now();
    link_ended_.notify();
  });
  Session session(host_, link);
  co_await session.run();
}

Task<> Http2Server::read_frames() {
  for (;;) {
    std::string bytes;
    const Transfer got = stream_.read(bytes, 64 * kib);
    if (got.status == Transfer::would_block) {
      co_await stream_.readable();
      continue;
    }
    if (got.status != Transfer::moved || !receive(std::exchange(bytes, {}))) co_return;
    co_await take_turns();
  }
}

Task<> Http2Server::write_frames() {
  for (bool written = true; written;) {
    const std::string frames = frames_to_send(session_.get());
    if (frames.empty() && nghttp2_session_want_read(session_.get()) == 0) break;
    if (frames.empty()) {
      co_await wire_.output.wait_unless(false);
      continue;
    }
    const MemoryLease lease(frames.size());
    wire_.is_writing = true;
    written = co_await stream_.write(frames);
    wire_.is_writing = false;
    wire_.written.notify();
  }
  // Otherwise the close must still take in what the client sends, or a reset would destroy our GOAWAY.
  if (is_reading_) stream_.socket().stop_receiving();
}

Task<> Http2Server::until_idle_or_slow() {
  for (std::int32_t unfinished = 0; !links_.empty() || now() < idle_since_ + longest_idle;) {
    co_await sleep_for(head_check);
    const std::int32_t arriving = head_ ? nghttp2_session_get_last_proc_stream_id(session_.get()) : 0;
    if (arriving != 0 && arriving == unfinished) break;
    unfinished = arriving;
  }
}

}  // namespace backstop
