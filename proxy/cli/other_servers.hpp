#pragma once

#include <optional>
#include <string>

#include "policies/route.hpp"

namespace backstop {

/// A setting by which a command may mean to call a server of its own.
struct OtherServer {
  std::string variable;
  std::string place;  // where it is set
};

/// Looks for one that is not the route's upstream, in the variables and the .env files that the vendor's clients read.
/// The base URL that we set would beat it, and take that server's key and prompts to ours.
std::optional<OtherServer> other_server_for(const Route& route);

}  // namespace backstop
