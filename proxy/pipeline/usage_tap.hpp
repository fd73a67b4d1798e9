#pragma once

#include <functional>

#include "policies/dialects/usage.hpp"
#include "proxy/core/message.hpp"

namespace backstop {

/// Tells of the usage in an answer that nothing else reads, once it has all passed. It tells nothing if there is none.
void tap_usage(Response& response, std::function<void(Usage)> tell);

}  // namespace backstop
