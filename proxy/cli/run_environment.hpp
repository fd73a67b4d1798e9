#pragma once

// How `run` puts the proxy between a command and the vendors.

#include <map>

#include "proxy/server/server.hpp"

namespace backstop {

using Variables = std::map<std::string, std::string>;

/// Moves the proxy to free ports, and leads each route to the base URL that its SDK had been given.
void adapt_to_run(Settings& settings);

/// Trusts the roots that the command would have trusted at its vendors. Call it before any other thread starts.
void trust_commands_roots();

/// Our own environment, with the base URLs pointing at the server.
Variables variables_for(const Server& server);

}  // namespace backstop
