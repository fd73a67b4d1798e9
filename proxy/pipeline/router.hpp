#pragma once

#include "policies/callers/access.hpp"
#include "proxy/pipeline/chain.hpp"
#include "proxy/pipeline/served_route.hpp"

namespace backstop {

/// One worker's view of one version of the policy file.
class Router {
 public:
  Router(std::vector<Route> routes, AccessPolicy access, const Limits& limits, SharedState& shared,
         const TransportFactory& transports);

  /// Judges a request by its head. It takes the route's prefix and our own token out of it.
  Admission admit(Request& request) const;

  /// To run while a call's body arrives. It may be an empty task.
  Task<> expect_body(const Call& call) const;

  ClientTimers& client_timers() const { return shared_.client_timers; }

 private:
  const ListedRoute* find_route(std::string& target, bool& via_http_proxy) const;
  bool is_rebound(const Request& request) const;
  Problem no_route(std::string_view target) const;
  std::optional<Problem> check_access(Headers& headers, const ListedRoute& listed, bool via_http_proxy) const;

  std::vector<ListedRoute> routes_;
  AccessPolicy access_;
  SharedState& shared_;
};

/// Settles the rule of a call whose admission awaits its model, once its body has come.
void admit_by_model(Call& call);

}  // namespace backstop
