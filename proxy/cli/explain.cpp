#include <fmt/format.h>

#include "policies/dialects/dialect.hpp"
#include "policies/idempotency.hpp"
#include "policies/requests/side_effects.hpp"
#include "policies/retry/worst_case.hpp"
#include "policies/targets/fallback.hpp"
#include "proxy/cli/commands.hpp"
#include "proxy/settings/keys.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

const Route& route_named(std::string_view name, const Settings& settings) {
  const auto found = std::ranges::find(settings.routes, name, &Route::name);
  if (found != settings.routes.end()) return *found;
  std::vector<std::string_view> names;
  for (const Route& route : settings.routes) names.emplace_back(route.name);
  throw std::runtime_error(
      fmt::format("there is no route '{}': start the path with one of /{}", printable(name), fmt::join(names, ", /")));
}

std::string_view repeatability(const Policy& policy, std::string_view method, const Operation& operation) {
  if (policy.repeatable) return *policy.repeatable ? "yes, as the policy says" : "no, as the policy says";
  if (is_idempotent(method)) return "yes, by its method";
  if (operation.work == Work::lookup) return "yes, since it only reads";
  if (operation.is_inference())
    return "yes, as inference, unless its body can act, as with MCP tools or a kept container";
  return "no: it may have a side effect";
}

void print_worst_case(const Policy& policy, const Operation& operation, bool repeatable) {
  const WorstCase worst = worst_case(policy);
  const auto total = format_duration(policy.timeouts.total);
  fmt::print("\nWorst case: {} attempts and {} until an answer begins, and {} in all\n", worst.attempts,
             format_duration(worst.time), total);
  fmt::print("  Each attempt may take {}. The waits add up to {} by backoff, or {} on the vendor's hints.\n",
             format_duration(worst.each_attempt), format_duration(worst.backoff_waits),
             format_duration(worst.hinted_waits));
  if (worst.gate_waits > 0s) {
    fmt::print("  The gate may hold it for {} more, in an outage (outage) or for room under a limit (rate_limited).\n",
               format_duration(worst.gate_waits));
  }
  fmt::print(
      "  Fallbacks, hedges and the client's resends count among those attempts. A resend past them gets one more.\n");
  if (policy.pause_turn.enabled) fmt::print("  Each continuation of a paused turn has that many attempts again.\n");
  if (!repeatable) {
    fmt::print("  Only attempts that were unsent or refused are retried{}.\n",
               upstream_honors_keys(policy, operation) ? ", unless the call has a key" : "");
  }
}

}  // namespace

int explain_command(const Options& options, std::string method, std::string_view target) {
  const LoadedSettings loaded = load(options);
  loaded.throw_errors();
  std::ranges::transform(method, method.begin(), [](unsigned char c) { return static_cast<char>(std::toupper(c)); });
  if (contains(target, "://")) target = after(after(after(target, '/'), '/'), '/');
  target = before(target.starts_with('/') ? target.substr(1) : target, '?');
  const Route& route = route_named(before(target, '/'), loaded.settings);
  const std::string path = "/" + percent_decode(after(target, '/'));
  const Rule& rule = route.rules[route.match(method, path)];
  const Operation operation = method == "POST" ? operation_of(*route.dialect, path) : Operation{};
  const auto source = [&](const KeyOrigin& origin) {
    return fmt::format("{} ({}:{})", origin.scope, options.config, origin.line);
  };

  const bool repeatable = is_repeatable(rule.policy, method, operation, [] { return false; });
  const bool may_fall_back =
      repeatable && rule.policy.retry.max_attempts > 1 && any_account_serves(*route.dialect, operation, method, path);
  const auto match = rule.origins.find("match");
  fmt::print("Route:       {}, in the {} dialect\n", route.name, route.dialect->name());
  for (const Target& upstream : route.targets) {
    if (upstream.is_fallback && !(may_fall_back && serves_work(upstream, *route.dialect, operation, method, path)))
      continue;
    fmt::print("{:<12} {}{}{}\n", upstream.is_fallback ? "Fallback:" : "Upstream:", upstream.shown_url(),
               printable(path), upstream.model.empty() ? "" : ", with the model " + upstream.model);
  }
  fmt::print("Rule:        {}\n", match == rule.origins.end() ? "none matches" : source(match->second));
  fmt::print("Repeatable:  {}\n\n", repeatability(rule.policy, method, operation));
  for (const auto& [key, value, origin] : effective_policy(rule)) {
    fmt::print("  {:<33} {:<36} {}\n", key, value, origin == nullptr ? "built-in default" : source(*origin));
  }

  print_worst_case(rule.policy, operation, repeatable);

  return 0;
}

}  // namespace backstop
