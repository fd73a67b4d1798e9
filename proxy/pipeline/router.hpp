#pragma once

#include "policies/access.hpp"
#include "proxy/pipeline/chain.hpp"

namespace backstop {

/// One worker's view of one version of the policy file. Each call keeps the router that admitted it.
class Router : public std::enable_shared_from_this<Router> {
 public:
  Router(std::vector<Route> routes, AccessPolicy access, const Limits& limits, SharedState& shared,
         const TransportFactory& transports);

  /// Finds the call's route, policy and chain from its head alone. Gives the answer if it is refused.
  std::optional<Response> admit(Call& call) const;

 private:
  struct Entry {
    Route route;
    bool adds_credentials = false;
    std::vector<HandlerPtr> chains;  // one for each rule
  };

  const Entry* find_route(Call& call) const;
  Problem no_route(const Call& call) const;
  std::optional<Problem> check_access(Call& call, const Entry& entry) const;

  std::vector<Entry> entries_;
  AccessPolicy access_;
};

}  // namespace backstop
