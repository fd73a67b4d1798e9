#include "proxy/settings/targets.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "policies/callers/credentials.hpp"
#include "policies/targets/regions.hpp"
#include "proxy/net/tls.hpp"
#include "proxy/settings/addresses.hpp"
#include "proxy/settings/auth_keys.hpp"
#include "proxy/settings/mapping.hpp"

namespace backstop {
namespace {

constexpr std::size_t most_targets_listed = 256;

bool is_credential(const HeaderSetting& header) { return may_hold_secret(header.name); }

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

std::string aws_default_region(const Environment& environment) {
  for (const auto* name : {"AWS_REGION", "AWS_DEFAULT_REGION"}) {
    if (std::string region = environment(name).value_or(""); is_region_name(region)) return region;
  }
  return {};
}

void settle_place(const Value& value, Target& target, const KeyOrigins& origins) {
  const bool signs = target.auth.type == AuthType::aws;
  if (target.dialect == &bedrock_dialect() || signs)
    target.default_region = aws_default_region(value.context().environment);
  if (origins.contains("upstream")) target.is_at_vendor = false;
  const bool is_only_a_pattern = origins.contains("pool") && target.dialect == &generic_dialect();
  if (target.is_at_vendor && !is_only_a_pattern) move_to_vendor(target);
  settle_auth(target, origins, value.context());

  // A route may hold them for its targets.
  if (origins.contains("pool") || origins.contains("fallbacks") || origins.contains("rules")) return;
  if (origins.contains("project") && target.dialect != &vertex_dialect())
    throw std::invalid_argument("has a project, which only vendor: vertex takes");
  if (origins.contains("region") && !target.dialect->is_cloud() && !signs)
    throw std::invalid_argument("has a region, which only vendor: bedrock, vendor: vertex and auth: aws take");
}

/// A credential of the route's goes only to the route's upstream, and only where the target has none of its own.
void inherit_credentials(Target& target, const Target& home, const KeyOrigins& origins) {
  const bool is_at_home = target.is_at_routes_upstream;
  if (!origins.contains("auth") && (!is_at_home || std::ranges::any_of(target.request_headers, is_credential)))
    target.auth = {};
  if (!is_at_home && !origins.contains("cert_file")) target.certificate_pem = target.key_pem = "";
  if (!is_at_home || origins.contains("request_headers")) return;
  target.request_headers = home.request_headers;
  if (origins.contains("auth")) std::erase_if(target.request_headers, is_credential);
}

std::uint64_t id_of(const Target& target) {
  if (!target.name.empty()) return std::hash<std::string>()(target.name);
  std::string text = fmt::format("{} {} {} {} {} {}", target.url(), target.region, target.project, target.model,
                                 target.auth.profile, fmt::join(target.auth.run, " "));
  for (const auto& [pattern, name] : target.models) text += name;
  for (const HeaderSetting& header : target.request_headers)
    text += header.pattern.empty() ? header.value : header.pattern;
  return std::hash<std::string>()(text);
}

Target read_target(const Value& value, Target::Role role, const Target& home, const std::string& scope) {
  Target target = home;
  target.role = role;
  target.line = value.key_position().line;
  target.request_headers.clear();
  KeyOrigins origins;
  Mapping mapping;
  mapping.allow(upstream_keys(), target).allow(target_keys(), target);
  if (target.is_member()) mapping.allow(member_keys(), target);
  mapping.read(value, scope, origins);
  if (value.node().kind == Node::scalar) return target;

  const bool is_at_other_vendor =
      origins.contains("vendor") || (origins.contains("region") && target.dialect->is_cloud());
  target.is_at_vendor |= is_at_other_vendor;
  target.is_at_routes_upstream = !is_at_other_vendor && !origins.contains("upstream");
  inherit_credentials(target, home, origins);
  settle_target(value, target, origins, scope);
  value.check(scope, [&] {
    if (origins.empty())
      throw std::invalid_argument("needs something of its own, such as an upstream, a model or request_headers");
    if (origins.contains("model") && origins.contains("models"))
      throw std::invalid_argument("has both model and models: keep one of them");
  });
  target.id = id_of(target);
  return target;
}

}  // namespace

void move_to_vendor(Target& target) {
  target.is_at_vendor = true;
  if (target.dialect->is_cloud()) return locate(target, {});
  if (target.dialect->default_upstream().empty())
    throw std::invalid_argument("needs 'upstream', such as https://api.example.com, or a 'vendor' that has one");
  parse_upstream_url(target.dialect->default_upstream(), target);
}

void settle_target(const Value& value, Target& target, const KeyOrigins& origins, const std::string& scope) {
  value.check(scope, [&] { settle_place(value, target, origins); });
  check_client_certificate(value, target, origins, scope);
  check_http2(value, target, origins, scope);
}

std::vector<Target> read_targets(const Value& list, Target::Role role, const Target& home, const std::string& route,
                                 const std::string& owner) {
  const bool is_pool = role == Target::Role::member;
  const std::vector<Value> listed = list.is_off() ? std::vector<Value>{} : list.elements();
  if (is_pool && listed.empty()) throw std::invalid_argument("lists no member: add one, or remove the key");
  if (listed.size() > most_targets_listed)
    throw std::invalid_argument(fmt::format("lists over {} targets", most_targets_listed));

  std::vector<Target> targets;
  for (const Value& value : listed) {
    const std::string place = fmt::format("{}{} {}", owner, is_pool ? "member" : "fallback", targets.size() + 1);
    Target target = read_target(value, role, home, fmt::format("route {}, {}", route, place));
    target.label = target.name.empty() ? place : target.name;
    // Two that are alike and have no name still get a share each.
    while (std::ranges::count(targets, target.id, &Target::id) > 0) ++target.id;
    targets.push_back(std::move(target));
  }
  return targets;
}

}  // namespace backstop
