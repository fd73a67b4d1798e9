#pragma once

#include "policies/route.hpp"
#include "proxy/settings/value.hpp"

namespace backstop {

/// The routes that `routes` lists, or without it, one for each vendor. Each starts from `defaults`.
std::vector<Route> read_routes(const std::optional<Value>& routes, const Rule& defaults);

}  // namespace backstop
