#pragma once

#include <string>
#include <string_view>

namespace backstop {

/// A path as people may see it. Webhooks and bots keep their secret there, so whatever looks random is cut to its first
/// four characters.
std::string without_secrets(std::string_view path);

}  // namespace backstop
