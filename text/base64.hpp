#pragma once

#include <string>
#include <string_view>

namespace backstop {

std::string to_base64(std::string_view bytes);

/// Reads the standard alphabet or the URL-safe one, padded or not. Junk gives nothing.
std::string from_base64(std::string_view text);

}  // namespace backstop
