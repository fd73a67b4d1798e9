#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace backstop {

/// The Anthropic request that goes on from `paused`, the message so far. Nothing if either is malformed.
std::optional<std::string> continuation_request(std::string_view request, std::string_view paused);

/// The `later` message, with the content of `earlier` in front of its own and the usage of both summed.
std::optional<std::string> join_messages(std::string_view earlier, std::string_view later);

}  // namespace backstop
