#pragma once

#include <string>

#include "policies/route.hpp"
#include "proxy/core/message.hpp"

// Whose keys a request shared in the earlier formats of the key's hash. These never change.

namespace backstop {

/// Every header and parameter that looks like a credential.
std::string format_1_caller(const Request& request);

/// The same, without what changes between two sends of one call.
std::string format_2_caller(const Request& request, const Target& target);

}  // namespace backstop
