#pragma once

#include <string>
#include <vector>

#include "policies/route.hpp"

namespace backstop {

/// Whether one of these variables, in the environment or a .env file, names a server that is not the route's upstream.
/// The base URL that we set would beat it, and take that server's key and prompts to ours. It logs the fix, or under
/// --max-* throws it as a std::runtime_error.
bool is_meant_for_another(const Route& route, const std::vector<std::string>& names, std::string_view to_export);

}  // namespace backstop
