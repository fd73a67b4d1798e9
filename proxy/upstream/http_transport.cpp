#include "proxy/upstream/http_transport.hpp"

#include <fmt/format.h>

#include "proxy/core/named_table.hpp"
#include "proxy/upstream/http1_transport.hpp"
#include "proxy/upstream/http2/http2_transport.hpp"

namespace backstop {

namespace {

struct Pools {
  NamedTable<Pool> http1;
  NamedTable<Http2Pool> http2;
};

}  // namespace

TransportFactory http_transports(std::optional<EgressProxy> egress) {
  return [pools = std::make_shared<Pools>(), egress = std::move(egress)](const Upstream& upstream) {
    const std::string origin = fmt::format("{} {} {} {}", upstream.tls, to_string(upstream.endpoint),
                                           upstream.extra_roots, upstream.certificate_pem);
    const auto pool = pools->http1.get(origin, upstream, egress);
    const auto http1 = http1_transport(upstream, pool);
    return upstream.http2 && upstream.tls
               ? http2_transport(upstream, pools->http2.get(origin, pool, upstream.authority), http1)
               : http1;
  };
}

}  // namespace backstop
