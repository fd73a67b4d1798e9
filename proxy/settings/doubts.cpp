#include "proxy/settings/doubts.hpp"

#include <fmt/format.h>

#include "policies/dialects/dialect.hpp"
#include "policies/targets/carriage.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

/// Why a target can take none of the calls that are most typical of its route. Empty if it can take one.
std::string why_it_carries_nothing(const Target& target, const Route& route) {
  const Dialect* own = &route.dialect->family();
  Target any_model = target;
  any_model.models.clear();
  std::string first_why;
  for (const std::string_view path :
       {"/v1/messages", "/v1/chat/completions", "/v1/projects/p/locations/l/models/m:generateContent"}) {
    const bool is_typical = path.ends_with("/messages") ? own != &openai_dialect() : own != &anthropic_dialect();
    if (!is_typical || (contains(path, "/projects/") && own != &gemini_dialect())) continue;
    const Operation operation = operation_of(*route.dialect, path);
    const std::string why = why_passed_over(any_model, {*route.dialect, operation, "POST", path, "m"});
    if (why.empty()) return {};
    if (first_why.empty()) first_why = why;
  }
  return first_why;
}

std::string doubt_about(const Target& target, const Route& route) {
  if (target.role == Target::Role::primary || route.dialect == &generic_dialect()) return {};
  if (const std::string why = why_it_carries_nothing(target, route); !why.empty())
    return fmt::format("can take none of its usual calls: it {}", why);
  if (target.tls && !target.adds_credentials() && !target.gets_callers_credentials())
    return "has no key, and never gets the caller's: give it request_headers or auth";
  const bool has_other_names = target.dialect != route.dialect && &target.dialect->family() != &openai_dialect() &&
                               target.dialect != &vertex_dialect() && target.dialect != &generic_dialect();
  if (has_other_names && target.model.empty() && target.models.empty())
    return fmt::format("would be sent the caller's model, which {} names otherwise: give it models",
                       target.dialect->name());
  return {};
}

/// The start of a rule's path that the call's path will already have lost, or never had.
std::string needless_prefix(const Route& route, const Rule& rule) {
  if (rule.path.starts_with(fmt::format("/{}/v1", route.name))) return "/" + route.name;
  const std::string version(route.dialect->base_url_version());
  const bool base_url_has_version = route.base_url_path().ends_with(version);
  return !base_url_has_version && rule.path.starts_with(version + "/") ? version : "";
}

bool leaves_attempts_for_fallbacks(const Rule& rule) {
  return rule.policy.failover.after < rule.policy.retry.max_attempts;
}

}  // namespace

std::vector<Diagnostic> doubts_about(const Route& route, bool shares_store) {
  std::vector<Diagnostic> doubts;
  const Rule& own = route.rules.back();
  const IdempotencyPolicy& keys = own.policy.idempotency;
  if (shares_store && keys.scope == KeyScope::route && keys.name_space.empty()) {
    doubts.push_back({{own.origins.at("idempotency.scope").line, 1},
                      fmt::format("another service with a route {} on this Redis could get this one's responses, since "
                                  "no caller's credential tells them apart: set idempotency.namespace",
                                  route.name)});
  }
  for (const Target& target : route.targets) {
    const std::string doubt = doubt_about(target, route);
    if (!doubt.empty())
      doubts.push_back({{target.line, 1}, fmt::format("{} of route {} {}", target.label, route.name, doubt)});
  }
  if (own.targets.size() > 1 && !route.primary().is_member() &&
      std::ranges::none_of(route.rules, leaves_attempts_for_fallbacks)) {
    doubts.push_back({{own.origins.at("fallbacks").line, 1},
                      fmt::format("the primary of route {} may use every attempt, and leave none for a fallback: raise "
                                  "retry.max_attempts above failover.after",
                                  route.name)});
  }
  for (const Rule& rule : route.rules) {
    const SpendPolicy& spend = rule.policy.spend;
    const bool is_set_here = spend.enabled && rule.origins.at("spend").scope != "defaults";
    if (!is_set_here || (&rule != &own && rule.origins.at("spend").scope == "route " + route.name)) continue;
    const Position at{rule.origins.at("spend").line, 1};
    if (route.dialect == &generic_dialect()) {
      doubts.push_back(
          {at, fmt::format("spend counts inference, and route {} knows none: give it a vendor", route.name)});
    } else if (!spend.has_limit() && (&rule != &own || route.rules.size() == 1)) {
      doubts.push_back({at, "this spend bounds nothing: give it calls, tokens or cost"});
    }
  }
  if (route.dialect == &generic_dialect()) return doubts;
  for (const Rule& rule : route.rules) {
    const std::string prefix = needless_prefix(route, rule);
    if (prefix.empty()) continue;
    doubts.push_back({{rule.origins.at("match.path").line, 1},
                      fmt::format("with base_url ending in {}, this rule will not match: drop {} from its path",
                                  route.base_url_path(), prefix)});
  }
  return doubts;
}

}  // namespace backstop
