#pragma once

#include "policies/egress.hpp"
#include "proxy/core/transport.hpp"

namespace backstop {

/// Makes transports for the current loop. Those to one origin share a pool, also across reloads.
TransportFactory http_transports(std::optional<EgressProxy> egress);

}  // namespace backstop
