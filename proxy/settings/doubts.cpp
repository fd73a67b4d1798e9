#include "proxy/settings/doubts.hpp"

#include <fmt/core.h>

#include "policies/dialects/dialect.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

bool lacks_a_key(const Target& upstream) {
  return upstream.is_fallback && upstream.tls && !upstream.adds_credentials() && !upstream.gets_callers_credentials();
}

/// The start of a rule's path that the call's path will already have lost, or never had.
std::string needless_prefix(const Route& route, const Rule& rule) {
  if (rule.path.starts_with(fmt::format("/{}/v1", route.name))) return "/" + route.name;
  const std::string version(route.dialect->base_url_version());
  const bool base_url_has_version = route.base_url_path().ends_with(version);
  return !base_url_has_version && rule.path.starts_with(version + "/") ? version : "";
}

bool leaves_a_hung_upstream(const Rule& rule) {
  const TimeoutPolicy& timeouts = rule.policy.timeouts;
  // Left unset, `attempt` is as long as the SDKs' own timeout.
  return std::min(timeouts.attempt.value_or(longest_duration), timeouts.first_token.value_or(longest_duration)) <
         std::min(timeouts.total, timeouts.client.value_or(longest_duration));
}

std::vector<std::string> doubts_about_fallbacks(const Route& route) {
  std::vector<std::string> doubts;
  if (route.dialect != &generic_dialect() && std::ranges::any_of(route.targets, lacks_a_key)) {
    doubts.push_back(fmt::format(
        "a fallback of route {} has no key, and never gets the caller's: give it request_headers or auth", route.name));
  }
  if (std::ranges::none_of(route.rules, leaves_a_hung_upstream)) {
    doubts.push_back(
        fmt::format("if the primary of route {} hangs, the call runs out of time before it reaches a fallback: set "
                    "timeouts.attempt or timeouts.first_token, below timeouts.total and the client's timeout",
                    route.name));
  }
  if (std::ranges::none_of(
          route.rules, [](const Rule& rule) { return rule.policy.failover.after < rule.policy.retry.max_attempts; })) {
    doubts.push_back(
        fmt::format("the primary of route {} may use every attempt, and leave none for a fallback: raise "
                    "retry.max_attempts above failover.after",
                    route.name));
  }
  return doubts;
}

}  // namespace

std::vector<Diagnostic> doubts_about(const Route& route, bool shares_store) {
  std::vector<Diagnostic> doubts;
  const Rule& own = route.rules.back();
  const IdempotencyPolicy& keys = own.policy.idempotency;
  if (shares_store && keys.scope == KeyScope::route && keys.name_space.empty()) {
    doubts.push_back({{own.origins.at("idempotency.scope").line, 1},
                      fmt::format("another service with a route {} on this Redis could get this one's answers, since "
                                  "no caller's credential tells them apart: set idempotency.namespace",
                                  route.name)});
  }
  if (route.has_fallbacks()) {
    const Position at{route.rules.back().origins.at("fallbacks").line, 1};
    for (std::string& doubt : doubts_about_fallbacks(route)) doubts.push_back({at, std::move(doubt)});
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
