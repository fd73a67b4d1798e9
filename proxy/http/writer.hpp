#pragma once

#include "proxy/core/message.hpp"

namespace backstop {

/// Appends where `target` is on a server whose own path is `base_path`.
void append_path(std::string& out, std::string_view base_path, std::string_view target);

/// The head of `request` as it goes to a server whose own path is `base_path`.
std::string request_head(const Request& request, std::string_view authority, std::string_view base_path);

/// The head of `response`. `framing` holds the header lines that say how its body ends.
std::string response_head(const Response& response, std::string_view framing);

std::string content_length_line(std::uint64_t length);

/// The line that opens a chunk of `size` bytes.
std::string chunk_header(std::size_t size);

}  // namespace backstop
