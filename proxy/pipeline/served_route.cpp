#include "proxy/pipeline/served_route.hpp"

#include "policies/targets/regions.hpp"

namespace backstop {
namespace {

constexpr std::size_t most_places = 64;

}  // namespace

ListedRoute::ListedRoute(Route route, const Limits& limits, SharedState& shared, TransportFactory transports)
    : route_(std::move(route)),
      limits_(limits),
      shared_(&shared),
      transports_(std::move(transports)),
      adds_credentials_(route_.adds_credentials()),
      has_places_(follows_requests(route_)) {
  for (Target& target : route_.targets) {
    if (target.auth.has_source()) target.auth.stands_for = shared.credentials.cache_of(target.auth)->identity();
  }
  // Now, so that it takes over the budget, the queues and the connections of the policy before it.
  served_at({});
}

const std::shared_ptr<const ServedRoute>& ListedRoute::served_at(Place place) const {
  if (!has_places_ && !by_place_.empty()) return by_place_.begin()->second;
  std::pair<std::string, std::string> name{place.region, place.service};
  if (const auto known = by_place_.find(name); known != by_place_.end()) return known->second;
  if (by_place_.size() == most_places) by_place_.erase(std::prev(by_place_.end()));
  return by_place_.emplace(std::move(name), serve(place)).first->second;
}

std::shared_ptr<const ServedRoute> ListedRoute::serve(Place place) const {
  const auto served = std::make_shared<ServedRoute>(ServedRoute{located(route_, place)});
  const Route& route = served->route;
  Transports ways;
  for (const Target& target : route.targets) ways.push_back(transports_(target));
  for (const Rule& rule : route.rules) served->chains.push_back(build_chain(route, rule, limits_, *shared_, ways));
  return served;
}

}  // namespace backstop
