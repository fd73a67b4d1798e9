#pragma once

#include "policies/egress.hpp"
#include "proxy/net/dialer.hpp"

namespace backstop {

/// Opens connections to one origin: DNS, TCP, the company proxy's tunnel if there is one, and TLS.
/// It must outlive them.
class Connector {
 public:
  Connector(const Upstream& upstream, const std::optional<EgressProxy>& egress);

  Task<Dialed> connect(Alpn offer);

 private:
  Task<std::optional<Failure>> open_tunnel(Stream& stream);

  Endpoint origin_;
  std::optional<EgressProxy> egress_;
  Dialer dialer_;
  std::optional<TlsClient> tls_;
};

}  // namespace backstop
