#pragma once

#include <string>

#include "policies/route.hpp"

namespace backstop {

/// Sends a request with no body to a proxy's admin listener. Gives what is wrong, or nothing after a 200.
std::string ask_admin(const Endpoint& admin, std::string method, std::string path);

}  // namespace backstop
