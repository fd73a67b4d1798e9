#pragma once

#include <string>
#include <vector>

#include "policies/route.hpp"
#include "proxy/settings/value.hpp"

namespace backstop {

/// Puts a target for which the policy names no upstream on its vendor's own host. Throws std::invalid_argument if that
/// has none.
void move_to_vendor(Target& target);

/// Checks the keys that a target or a route has of its upstream, and works out what they leave open.
void settle_target(const Value& value, Target& target, const KeyOrigins& origins, const std::string& scope);

/// Reads a pool or a list of fallbacks. `home` is the route's own upstream, and `owner` is "" or such as "rule 1, ".
std::vector<Target> read_targets(const Value& list, Target::Role role, const Target& home, const std::string& route,
                                 const std::string& owner);

}  // namespace backstop
