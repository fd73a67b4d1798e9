#include "proxy/upstream/http_transport.hpp"

#include <fmt/core.h>

#include <map>

#include "proxy/upstream/http1_transport.hpp"
#include "proxy/upstream/http2/http2_transport.hpp"

namespace backstop {

namespace {

/// Finds what is still in use under a name, or makes it.
template <class T>
class SharedByName {
 public:
  template <class... Arguments>
  std::shared_ptr<T> get(const std::string& name, const Arguments&... arguments) {
    std::erase_if(known_, [](const auto& entry) { return entry.second.expired(); });
    auto found = known_[name].lock();
    if (!found) known_[name] = found = std::make_shared<T>(arguments...);
    return found;
  }

 private:
  std::map<std::string, std::weak_ptr<T>> known_;
};

struct Pools {
  SharedByName<Pool> http1;
  SharedByName<Http2Pool> http2;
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
