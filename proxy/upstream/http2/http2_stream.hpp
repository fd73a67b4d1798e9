#pragma once

#include "proxy/async/signal.hpp"
#include "proxy/core/message.hpp"

namespace backstop {

/// One request and its response on an HTTP/2 connection, which fills it in as frames come.
struct Http2Stream {
  enum class End {
    not_yet,
    whole,
    refused,  // the server has done nothing with the request, or never got it
    dropped,
    malformed,
    out_of_memory,
  };

  std::int32_t id = 0;  // 0 once the connection has forgotten it
  Signal news;
  End end = End::not_yet;
  bool came_too_late = false;  // the server took earlier ones, and then wound the connection down
  bool blames_http2 = false;   // it was reset for a reason that HTTP/1.1 would not have
  const char* reset_code = "CANCEL";

  std::shared_ptr<const Payload> request_body;  // until all of it has been sent
  std::uint64_t bytes_sent = 0;
  bool has_sent_head = false;
  Task<> awaiting_body;  // that its client is still sending
  std::function<void()> on_sign_of_life;

  int status = 0;
  Headers headers;
  bool has_head = false;
  std::string unread;
  std::uint64_t bytes_read_in_bulk = 0;
  MemoryLease unread_memory;
  MemoryLease window_memory;  // once the window has been widened
};

}  // namespace backstop
