#pragma once

#include "policies/retry/retry_state.hpp"
#include "proxy/core/call.hpp"

namespace backstop {

/// For each of the route's upstreams, whether the call may go there.
std::vector<bool> open_targets(Call& call);

}  // namespace backstop
