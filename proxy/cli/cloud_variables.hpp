#pragma once

#include <vector>

#include "proxy/cli/run_environment.hpp"

// How `run` leads the clients of clouds and look-alikes to the routes that the policy lists for them.

namespace backstop {

/// Moves a route to the server that this variable names, less the `ending` that clients keep in their base URL.
void inherit_upstream(Route& route, std::string_view variable, std::string_view ending);

/// Does that for each route whose upstream the policy leaves open.
void inherit_cloud_upstreams(std::vector<Route>& routes);

void lead_to_clouds(const std::vector<Route>& routes, const std::string& our_url, Variables& variables);

}  // namespace backstop
