#pragma once

#include "proxy/core/message.hpp"

// What a proxy in front of us says of a request.

namespace backstop {

/// Some, such as nginx, take a 102 for the final answer.
bool came_through_a_proxy(const Request& request);

/// The scheme and the host that the client called, as in https://llm.internal. Empty if the request names no host.
std::string origin_as_called(const Headers& headers, bool is_tls);

}  // namespace backstop
