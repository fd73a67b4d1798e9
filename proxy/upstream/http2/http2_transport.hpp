#pragma once

#include "proxy/upstream/http2/http2_pool.hpp"

namespace backstop {

/// `http1` takes whatever does not go over HTTP/2.
std::shared_ptr<Transport> http2_transport(const Upstream& upstream, std::shared_ptr<Http2Pool> pool,
                                           std::shared_ptr<Transport> http1);

}  // namespace backstop
