#include "proxy/admin/bounds.hpp"

#include <algorithm>

namespace backstop {
namespace {

std::vector<BoundInUse::Limit> limits_of(const SpendPolicy& policy, const Spent& spent) {
  std::vector<BoundInUse::Limit> limits;
  const auto add = [&](std::string_view unit, auto used, auto most) {
    if (most) limits.push_back({unit, static_cast<double>(used), static_cast<double>(*most)});
  };
  add("calls", spent.calls, policy.calls);
  add("tokens", spent.tokens, policy.tokens);
  add("cost", spent.cost, policy.cost);
  return limits;
}

}  // namespace

std::vector<BoundInUse> bounds_in_use(const Status& status) {
  std::map<std::string_view, BoundInUse> by_counts;
  for (const Route& route : status.settings->routes) {
    for (const Rule& rule : route.rules) {
      for (const SpendBound& bound : rule.bounds) {
        const bool is_routes = bound.kind == SpendBound::Kind::periodic;
        if (bound.limits.has_limit()) by_counts[bound.counts] = {is_routes ? route.name : std::string_view{}, &bound};
      }
    }
  }

  std::vector<BoundInUse> all;
  for (SpendTable::Standing& standing : status.shared.spending.standings()) {
    const auto found = by_counts.find(standing.counts);
    if (found == by_counts.end()) continue;
    BoundInUse& in_use = all.emplace_back(found->second);
    in_use.limits = limits_of(in_use.bound->limits, standing.spent);
    in_use.standing = std::move(standing);
  }
  std::ranges::stable_sort(all, std::greater{}, [](const BoundInUse& each) {
    return std::ranges::max(each.limits, {}, &BoundInUse::Limit::share).share();
  });
  return all;
}

}  // namespace backstop
