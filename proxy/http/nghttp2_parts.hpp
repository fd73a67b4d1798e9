#pragma once

#include <nghttp2/nghttp2.h>

#include <string>
#include <string_view>

#include "text/byte_size.hpp"

// What the two sides of HTTP/2 do alike.

namespace backstop {

inline std::string_view as_text(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

/// nghttp2 copies it, and puts the name in lower case.
inline nghttp2_nv as_field(std::string_view name, std::string_view value) {
  const auto bytes_of = [](std::string_view text) {
    return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
  };
  return {bytes_of(name), bytes_of(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
}

/// Gives false if the connection cannot go on.
inline bool take_frames(nghttp2_session* session, std::string_view bytes) {
  return nghttp2_session_mem_recv(session, reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()) >= 0;
}

/// As many as are worth one write.
inline std::string frames_to_send(nghttp2_session* session) {
  std::string frames;
  const std::uint8_t* bytes = nullptr;
  for (ssize_t size = 0; frames.size() < 64 * kib && (size = nghttp2_session_mem_send(session, &bytes)) > 0;)
    frames += as_text(bytes, size);
  return frames;
}

}  // namespace backstop
