#pragma once

#include "proxy/core/transport.hpp"
#include "proxy/upstream/pool.hpp"

namespace backstop {

std::shared_ptr<Transport> http1_transport(const Upstream& upstream, std::shared_ptr<Pool> pool);

}  // namespace backstop
