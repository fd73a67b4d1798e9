#include "proxy/settings/routes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "policies/dialects/dialect.hpp"
#include "proxy/settings/mapping.hpp"
#include "proxy/settings/targets.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

bool is_route_name(std::string_view name) {
  constexpr std::string_view allowed = "abcdefghijklmnopqrstuvwxyz0123456789-_.";
  return !name.empty() && !name.starts_with('.') && to_lower(name).find_first_not_of(allowed) == std::string::npos;
}

/// The `pool` and the `fallbacks` of a route or a rule.
struct TargetLists {
  std::optional<Value> pool;
  std::optional<Value> fallbacks;

  /// Adds their targets to the route. Each list that is given replaces the one that the rule had.
  void apply_to(Rule& rule, Route& route, const Target& home, const std::string& owner) const {
    for (const auto role : {Target::Role::member, Target::Role::fallback}) {
      const std::optional<Value>& list = role == Target::Role::member ? pool : fallbacks;
      if (!list) continue;
      const bool are_fallbacks = role == Target::Role::fallback;
      list->check(list->key(), [&] {
        std::vector<Target> targets = read_targets(*list, role, home, route.name, owner);
        std::erase_if(rule.targets,
                      [&](std::size_t index) { return route.targets[index].is_fallback() == are_fallbacks; });
        for (Target& target : targets) add(std::move(target), rule, route, list->context());
      });
    }
    std::ranges::stable_sort(rule.targets, {}, [&](std::size_t index) { return route.targets[index].is_fallback(); });
  }

  static void add(Target target, Rule& rule, Route& route, Context& context) {
    const auto has_its_name = [&](std::size_t index) {
      return !target.name.empty() && route.targets[index].name == target.name;
    };
    if (std::ranges::any_of(rule.targets, has_its_name))
      context.diagnostics.push_back(
          {{target.line, 1}, fmt::format("two targets are named {}: give each a name of its own", target.name)});
    rule.targets.push_back(route.targets.size());
    route.targets.push_back(std::move(target));
  }
};

Rule read_rule(const Value& value, const Rule& own, Route& route, const Target& home) {
  const std::string owner = fmt::format("rule {}", route.rules.size() + 1);
  const std::string scope = fmt::format("route {}, {}", route.name, owner);
  Rule rule = own;
  TargetLists lists;
  Mapping()
      .allow(rule_keys(), rule)
      .allow(policy_keys(), rule.policy)
      .defer("pool", lists.pool)
      .defer("fallbacks", lists.fallbacks)
      .read(value, scope, rule.origins);
  lists.apply_to(rule, route, home, owner + " ");
  if (!rule.origins.contains("match")) {
    value.context().diagnostics.push_back(
        {value.key_position(), "a rule needs 'match': add one such as match: {path: /v1/embeddings}"});
  }
  const auto limit = rule.origins.find("max_in_flight");
  if (limit != rule.origins.end() && limit->second.scope == scope)
    rule.in_flight_limit +=
        fmt::format(" {} {} {}", fmt::join(rule.methods, ","), rule.path, fmt::join(rule.models, ","));
  return rule;
}

Route read_route(const Value& value, const Rule& defaults) {
  const Dialect* named = find_dialect(value.key());
  Route route{value.key(), named == nullptr ? &generic_dialect() : named};
  const std::string scope = "route " + route.name;
  Rule own = defaults;
  own.in_flight_limit = route.name;
  Target home;
  TargetLists lists;
  std::optional<Value> rules;
  Mapping()
      .allow(route_keys(), route)
      .allow(upstream_keys(), home)
      .allow(policy_keys(), own.policy)
      .defer("pool", lists.pool)
      .defer("fallbacks", lists.fallbacks)
      .defer("rules", rules)
      .read(value, scope, own.origins);
  home.dialect = route.dialect;
  home.is_at_vendor = true;

  value.check(scope, [&] {
    if (!is_route_name(route.name))
      throw std::invalid_argument("its name becomes a path: use only letters, digits, '-', '_' and '.'");
  });
  if (value.node().kind != Node::scalar) settle_target(value, home, own.origins, scope);

  if (!lists.pool) TargetLists::add(home, own, route, value.context());
  lists.apply_to(own, route, home, "");
  if (own.targets.empty()) TargetLists::add(home, own, route, value.context());  // since its pool has an error
  for (const Value& rule : rules ? rules->elements() : std::vector<Value>{})
    route.rules.push_back(read_rule(rule, own, route, home));
  route.rules.push_back(std::move(own));
  return route;
}

std::vector<Route> built_in_routes(const Rule& defaults) {
  std::vector<Route> routes;
  for (const Dialect* dialect : {&openai_dialect(), &anthropic_dialect(), &gemini_dialect()}) {
    Target upstream;
    upstream.dialect = dialect;
    move_to_vendor(upstream);
    routes.push_back({std::string(dialect->name()), dialect, {upstream}, {defaults}});
    routes.back().rules.back().in_flight_limit = dialect->name();
    routes.back().rules.back().targets = {0};
  }
  return routes;
}

}  // namespace

std::vector<Route> read_routes(const std::optional<Value>& routes, const Rule& defaults) {
  if (!routes) return built_in_routes(defaults);
  std::vector<Route> listed;
  routes->check("routes", [&] {
    for (const Value& route : routes->members()) listed.push_back(read_route(route, defaults));
    if (listed.empty())
      throw std::invalid_argument("lists no route: add one, or remove the key to get openai, anthropic and gemini");
  });
  return listed;
}

}  // namespace backstop
