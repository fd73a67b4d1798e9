#include "proxy/settings/doubts.hpp"

#include <fmt/core.h>

#include "policies/dialects/dialect.hpp"
#include "policies/text/strings.hpp"

namespace backstop {
namespace {

bool lacks_a_key(const Upstream& upstream) {
  return upstream.fallback && upstream.tls && std::ranges::none_of(upstream.request_headers, &HeaderSetting::secret);
}

/// The start of a rule's path that the call's path will already have lost, or never had.
std::string needless_prefix(const Route& route, const Rule& rule) {
  if (rule.path.starts_with(fmt::format("/{}/v1", route.name))) return "/" + route.name;
  const std::string version(route.dialect->base_url_version());
  const bool base_url_has_version = route.base_url_path().ends_with(version);
  return !base_url_has_version && rule.path.starts_with(version + "/") ? version : "";
}

}  // namespace

std::vector<Diagnostic> doubts_about(const Route& route) {
  if (route.dialect == &generic_dialect()) return {};
  std::vector<Diagnostic> doubts;
  if (std::ranges::any_of(route.upstreams, lacks_a_key)) {
    doubts.push_back({{route.rules.back().origins.at("fallbacks").line, 1},
                      fmt::format("a fallback of route {} has no key, and never gets the caller's: give it one in "
                                  "request_headers",
                                  route.name)});
  }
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
