// What nghttp2 tells an Http2Connection, and asks of it.
#include "proxy/http/nghttp2_parts.hpp"
#include "proxy/upstream/http2/http2_connection.hpp"
#include "text/strings.hpp"

namespace backstop {

/// These only note what came and queue tasks, so nothing is destroyed while nghttp2 is at work.
struct Http2Connection::Callbacks {
  static Http2Connection& self(void* user) { return *static_cast<Http2Connection*>(user); }

  static Http2Stream* find(void* user, std::int32_t id) {
    const auto found = self(user).streams_.find(id);
    return found == self(user).streams_.end() ? nullptr : found->second;
  }

  static int on_header(nghttp2_session* /*session*/, const nghttp2_frame* frame, const std::uint8_t* name,
                       std::size_t name_size, const std::uint8_t* value, std::size_t value_size, std::uint8_t /*flags*/,
                       void* user) {
    Http2Stream* stream = find(user, frame->hd.stream_id);
    if (stream == nullptr || stream->has_head) return 0;  // trailers are dropped
    if (as_text(name, name_size) == ":status") {
      stream->status = parse_number<int>(as_text(value, value_size)).value_or(0);
    } else {
      stream->headers.add(as_text(name, name_size), as_text(value, value_size));
    }
    if (stream->headers.written_size_bound() > longest_response_head) self(user).end(*stream, End::malformed);
    return 0;
  }

  static int on_frame(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* user) {
    if (frame->hd.type == NGHTTP2_SETTINGS && !std::exchange(self(user).is_ready_, true))
      self(user).readiness_.notify();
    if (frame->hd.type == NGHTTP2_GOAWAY) self(user).last_id_taken_ = frame->goaway.last_stream_id;
    Http2Stream* stream = find(user, frame->hd.stream_id);
    if (stream == nullptr || (frame->hd.type != NGHTTP2_HEADERS && frame->hd.type != NGHTTP2_DATA)) return 0;
    stream->has_head = stream->status >= 200;
    if (!stream->has_head) {
      stream->headers = {};
      if (stream->on_sign_of_life) stream->on_sign_of_life();
    }
    if ((frame->hd.flags & NGHTTP2_FLAG_END_STREAM) != 0) stream->end = End::whole;
    stream->news.notify();
    return 0;
  }

  static int on_data(nghttp2_session* session, std::uint8_t /*flags*/, std::int32_t id, const std::uint8_t* bytes,
                     std::size_t size, void* user) {
    nghttp2_session_consume_connection(session, size);
    Http2Stream* stream = find(user, id);
    if (stream == nullptr) return 0;
    if (stream->unread_memory.cover(stream->unread.size() + size, Need::essential)) {
      stream->unread += as_text(bytes, size);
      stream->news.notify();
    } else {
      self(user).end(*stream, End::out_of_memory);
    }
    return 0;
  }

  static int on_close(nghttp2_session* /*session*/, std::int32_t id, std::uint32_t error, void* user) {
    Http2Stream* stream = find(user, id);
    if (stream == nullptr) return 0;
    // nghttp2 also gives this code to the streams above a GOAWAY's last id.
    const bool says_unprocessed = error == NGHTTP2_REFUSED_STREAM || error == NGHTTP2_HTTP_1_1_REQUIRED;
    const bool refused = !stream->has_sent_head || (says_unprocessed && stream->status == 0);
    stream->came_too_late = self(user).last_id_taken_ > 0 && id > self(user).last_id_taken_;
    stream->reset_code = nghttp2_http2_strerror(error);
    stream->blames_http2 =
        error == NGHTTP2_HTTP_1_1_REQUIRED || error == NGHTTP2_ENHANCE_YOUR_CALM || error == NGHTTP2_PROTOCOL_ERROR;
    if (error == NGHTTP2_ENHANCE_YOUR_CALM) self(user).is_overloaded_ = true;
    self(user).forget(*stream);
    self(user).end(*stream, refused ? End::refused : error == NGHTTP2_PROTOCOL_ERROR ? End::malformed : End::dropped);
    return 0;
  }

  static int on_sent(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* user) {
    Http2Stream* stream = find(user, frame->hd.stream_id);
    if (stream != nullptr && frame->hd.type == NGHTTP2_HEADERS) stream->has_sent_head = true;
    return 0;
  }

  static ssize_t give_body(nghttp2_session* /*session*/, std::int32_t id, std::uint8_t* into, std::size_t room,
                           std::uint32_t* flags, nghttp2_data_source* /*source*/, void* user) {
    Http2Stream* stream = find(user, id);
    if (stream == nullptr) return NGHTTP2_ERR_DEFERRED;  // its reset is on the way
    const Payload& body = *stream->request_body;
    if (!body.has(stream->bytes_sent + 1)) {
      (stream->awaiting_body = self(user).resume_when_body_comes(*stream)).start();
      return NGHTTP2_ERR_DEFERRED;
    }
    thread_local std::string buffer;
    std::size_t count = 0;
    try {
      count = body.read(stream->bytes_sent, buffer).copy(reinterpret_cast<char*>(into), room);
    } catch (const std::system_error&) {
      return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    }
    if (stream->bytes_sent >= narrow_window && stream->on_sign_of_life) stream->on_sign_of_life();
    self(user).backlog_ -= count;
    if ((stream->bytes_sent += count) == body.size()) {
      *flags |= NGHTTP2_DATA_FLAG_EOF;
      stream->request_body.reset();
    }
    return static_cast<ssize_t>(count);
  }
};

nghttp2_session* Http2Connection::new_session() {
  nghttp2_session_callbacks* callbacks = nullptr;
  nghttp2_option* options = nullptr;
  nghttp2_session* session = nullptr;
  const OnExit free_both([&] {
    nghttp2_session_callbacks_del(callbacks);
    nghttp2_option_del(options);
  });
  if (nghttp2_session_callbacks_new(&callbacks) != 0 || nghttp2_option_new(&options) != 0) throw std::bad_alloc();
  nghttp2_session_callbacks_set_on_header_callback(callbacks, Callbacks::on_header);
  nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, Callbacks::on_frame);
  nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, Callbacks::on_data);
  nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, Callbacks::on_close);
  nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, Callbacks::on_sent);
  nghttp2_option_set_no_auto_window_update(options, 1);
  nghttp2_option_set_no_rfc9113_leading_and_trailing_ws_validation(options, 1);  // as lenient as HTTP/1.1
  nghttp2_option_set_max_send_header_block_length(options, 2 * mib);
  if (nghttp2_session_client_new2(&session, callbacks, this, options) != 0) throw std::bad_alloc();
  return session;
}

nghttp2_data_source_read_callback Http2Connection::body_reader() { return Callbacks::give_body; }

}  // namespace backstop
