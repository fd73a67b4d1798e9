#include "proxy/settings/routes.hpp"

#include <fmt/format.h>

#include "policies/callers/credentials.hpp"
#include "policies/dialects/dialect.hpp"
#include "policies/targets/regions.hpp"
#include "proxy/net/tls.hpp"
#include "proxy/settings/addresses.hpp"
#include "proxy/settings/auth_keys.hpp"
#include "proxy/settings/mapping.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

std::vector<Value> elements_of(const std::optional<Value>& list) {
  return list ? list->elements() : std::vector<Value>{};
}

bool is_credential(const HeaderSetting& header) { return may_hold_secret(header.name); }

bool is_route_name(std::string_view name) {
  constexpr std::string_view allowed = "abcdefghijklmnopqrstuvwxyz0123456789-_.";
  return !name.empty() && !name.starts_with('.') && to_lower(name).find_first_not_of(allowed) == std::string::npos;
}

void check_client_certificate(const Value& value, const Target& upstream, const KeyOrigins& origins,
                              const std::string& scope) {
  value.check(scope, [&] {
    if (origins.contains("cert_file") != origins.contains("key_file"))
      throw std::invalid_argument("needs both cert_file and key_file");
    if (upstream.certificate_pem.empty()) return;
    if (!upstream.tls) throw std::invalid_argument("has a cert_file, which needs an https:// upstream");
    try {
      TlsContext::for_server(upstream.certificate_pem, upstream.key_pem);
    } catch (const std::runtime_error& error) {
      throw std::invalid_argument(error.what());
    }
  });
}

void check_http2(const Value& value, const Target& upstream, const KeyOrigins& origins, const std::string& scope) {
  value.check(scope, [&] {
    if (upstream.http2 && !upstream.tls && origins.contains("http2"))
      throw std::invalid_argument("has http2, which needs an https:// upstream");
  });
}

/// Puts a target for which the policy names no upstream on its vendor's own host.
void move_to_vendor(Target& target) {
  target.is_at_vendor = true;
  if (target.dialect->is_cloud()) return locate(target, {});
  if (target.dialect->default_upstream().empty())
    throw std::invalid_argument("needs 'upstream', such as https://api.example.com, or a 'vendor' that has one");
  parse_upstream_url(target.dialect->default_upstream(), target);
}

std::string aws_default_region(const Environment& environment) {
  for (const auto* name : {"AWS_REGION", "AWS_DEFAULT_REGION"}) {
    if (std::string region = environment(name).value_or(""); is_region_name(region)) return region;
  }
  return {};
}

void settle_place(const Value& value, Target& target, const KeyOrigins& origins) {
  if (origins.contains("project") && target.dialect != &vertex_dialect())
    throw std::invalid_argument("has a project, which only vendor: vertex takes");
  const bool signs = target.auth.type == AuthType::aws;
  if (origins.contains("region") && !target.dialect->is_cloud() && !signs)
    throw std::invalid_argument("has a region, which only vendor: bedrock, vendor: vertex and auth: aws take");
  if (target.dialect == &bedrock_dialect() || signs)
    target.default_region = aws_default_region(value.context().environment);
  if (origins.contains("upstream")) target.is_at_vendor = false;
  if (target.is_at_vendor) move_to_vendor(target);
  settle_auth(target, origins, value.context());
}

Target read_fallback(const Value& value, const Target& primary, const std::string& scope) {
  Target fallback = primary;
  fallback.request_headers.clear();
  fallback.is_fallback = true;
  KeyOrigins origins;
  Mapping().allow(upstream_keys(), fallback).allow(fallback_keys(), fallback).read(value, scope, origins);
  fallback.names_url = origins.contains("upstream") || origins.contains("region");
  fallback.is_at_vendor |= origins.contains("region") && fallback.dialect->is_cloud();
  if (!origins.contains("auth") && (fallback.names_url || std::ranges::any_of(fallback.request_headers, is_credential)))
    fallback.auth = {};
  value.check(scope, [&] { settle_place(value, fallback, origins); });
  if (!fallback.names_url && !origins.contains("request_headers")) {
    fallback.request_headers = primary.request_headers;
    if (origins.contains("auth")) std::erase_if(fallback.request_headers, is_credential);
  }
  if (fallback.names_url && !origins.contains("cert_file")) fallback.certificate_pem = fallback.key_pem = "";
  check_client_certificate(value, fallback, origins, scope);
  check_http2(value, fallback, origins, scope);
  if (origins.empty() && value.node().kind != Node::scalar) {
    value.context().diagnostics.push_back(
        {value.key_position(), "a fallback needs an upstream, a model or request_headers of its own"});
  }
  return fallback;
}

Rule read_rule(const Value& value, const Rule& own, const std::string& scope) {
  Rule rule = own;
  Mapping().allow(rule_keys(), rule).allow(policy_keys(), rule.policy).read(value, scope, rule.origins);
  if (!rule.origins.contains("match")) {
    value.context().diagnostics.push_back(
        {value.key_position(), "a rule needs 'match': add one such as match: {path: /v1/embeddings}"});
  }
  const auto limit = rule.origins.find("max_in_flight");
  if (limit != rule.origins.end() && limit->second.scope == scope)
    rule.in_flight_limit += fmt::format(" {} {}", fmt::join(rule.methods, ","), rule.path);
  return rule;
}

Route read_route(const Value& value, const Rule& defaults) {
  const Dialect* named = find_dialect(value.key());
  Route route{value.key(), named == nullptr ? &generic_dialect() : named};
  const std::string scope = "route " + route.name;
  Rule own = defaults;
  own.in_flight_limit = route.name;
  Target primary;
  std::optional<Value> fallbacks;
  std::optional<Value> rules;
  Mapping()
      .allow(route_keys(), route)
      .allow(upstream_keys(), primary)
      .allow(policy_keys(), own.policy)
      .defer("fallbacks", fallbacks)
      .defer("rules", rules)
      .read(value, scope, own.origins);
  primary.dialect = route.dialect;
  primary.is_at_vendor = true;

  value.check(scope, [&] {
    if (!is_route_name(route.name))
      throw std::invalid_argument("its name becomes a path: use only letters, digits, '-', '_' and '.'");
    if (value.node().kind != Node::scalar) settle_place(value, primary, own.origins);
  });
  check_client_certificate(value, primary, own.origins, scope);
  check_http2(value, primary, own.origins, scope);
  route.targets.push_back(primary);
  for (const Value& fallback : elements_of(fallbacks)) {
    route.targets.push_back(
        read_fallback(fallback, primary, fmt::format("{}, fallback {}", scope, route.targets.size())));
  }
  for (const Value& rule : elements_of(rules)) {
    route.rules.push_back(read_rule(rule, own, fmt::format("{}, rule {}", scope, route.rules.size() + 1)));
  }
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
