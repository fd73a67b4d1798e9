#pragma once

#include "policies/clients/known_clients.hpp"
#include "policies/timeouts.hpp"

namespace backstop {

/// Names the SDK, its unit and the fix for a timeout in the wrong unit.
std::string unit_warning(const KnownClient& sdk, const CallTimeouts& timeouts, Duration route_total);

}  // namespace backstop
