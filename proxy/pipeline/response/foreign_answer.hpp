#pragma once

#include <string_view>

#include "policies/targets/carriage.hpp"
#include "proxy/core/call.hpp"

// What the client is to get of an answer from another vendor than its route's.

namespace backstop {

/// Makes a stream of Bedrock's frames the events of Claude's that they hold.
void unwrap_claude_events(Response& response);

/// Puts an error from another vendor in the route's shape. Gives the target's key that would have spared it, if any.
std::string_view adapt_error(const Call& call, Response& response, Carriage carriage);

}  // namespace backstop
