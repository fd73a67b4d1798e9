#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "policies/dialects/dialect.hpp"
#include "proxy/pipeline/chain.hpp"

namespace backstop {

/// A route whose targets all have their hosts, with a chain for each rule.
struct ServedRoute {
  Route route;
  std::vector<HandlerPtr> chains;
};

/// A route as the policy lists it. Where requests pick the region, it is served anew for each place that they name, so
/// no layer ever sees a target move.
class ListedRoute {
 public:
  ListedRoute(Route route, const Limits& limits, SharedState& shared, TransportFactory transports);

  const Route& route() const { return route_; }
  bool adds_credentials() const { return adds_credentials_; }
  bool has_places() const { return has_places_; }
  const std::shared_ptr<const ServedRoute>& served_at(Place place) const;

 private:
  std::shared_ptr<const ServedRoute> serve(Place place) const;

  Route route_;
  Limits limits_;
  SharedState* shared_;
  TransportFactory transports_;
  bool adds_credentials_;
  bool has_places_;
  mutable std::map<std::pair<std::string, std::string>, std::shared_ptr<const ServedRoute>> by_place_;
};

}  // namespace backstop
