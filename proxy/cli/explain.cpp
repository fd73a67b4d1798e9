#include <fmt/format.h>
#include <fmt/ranges.h>

#include "policies/dialects/dialect.hpp"
#include "policies/idempotency.hpp"
#include "policies/requests/side_effects.hpp"
#include "policies/retry/worst_case.hpp"
#include "policies/targets/carriage.hpp"
#include "policies/targets/fallback.hpp"
#include "policies/targets/regions.hpp"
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

void print_target(Target target, const Errand& errand, std::string_view file) {
  // With no model named, it shows what any that the target lists would meet.
  const bool lacks_model = errand.model.empty() && errand.operation.is_inference();
  std::string models;
  for (const auto& [pattern, name] : target.models)
    models += fmt::format("{} {} as {}", models.empty() ? ", only for" : ",", printable(pattern), name);
  if (lacks_model) target.models.clear();
  const Errand shown{errand.dialect, errand.operation, errand.method, errand.path,
                     lacks_model ? "MODEL" : errand.model};

  const std::string why = target.role == Target::Role::primary ? "" : why_passed_over(target, shown);
  if (!why.empty()) return fmt::print("Passed over: {} {} ({}:{})\n", target.label, why, file, target.line);
  const std::string model = model_at(target, shown).value_or("");
  fmt::print("{:<12} {}{}{}{}{}\n",
             target.is_fallback() ? "Fallback:"
             : target.is_member() ? "Member:"
                                  : "Upstream:",
             target.name.empty() ? "" : target.name + ", at ", target.shown_url(),
             printable(request_target_at(target, errand.dialect, errand.path, model, false)),
             model != shown.model ? ", with the model " + model
             : lacks_model        ? models
                                  : "",
             target.weight == 1 ? "" : fmt::format(", weight {}", target.weight));
}

void print_worst_case(const Policy& policy, const Operation& operation, bool repeatable) {
  const WorstCase worst = worst_case(policy);
  const auto total = format_duration(policy.timeouts.total);
  fmt::print("\nWorst case: {} attempts and {} until a response begins, and {} in all\n", worst.attempts,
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
  const Route& listed = route_named(before(target, '/'), loaded.settings);
  const std::string path = "/" + percent_decode(after(target, '/'));
  const Route route = located(listed, place_of(listed, path, ""));
  const std::string model = options.model.empty() ? std::string(route.dialect->model_in_path(path)) : options.model;
  const Rule& rule = route.rules[route.match(method, path, model)];
  const Operation operation = method == "POST" ? operation_of(*route.dialect, path) : Operation{};
  const auto source = [&](const KeyOrigin& origin) {
    return fmt::format("{} ({}:{})", origin.scope, options.config, origin.line);
  };

  const bool repeatable = is_repeatable(rule.policy, method, operation, [] { return false; });
  const bool may_fall_back =
      repeatable && rule.policy.retry.max_attempts > 1 && any_account_serves(*route.dialect, operation, method, path);
  const auto match = rule.origins.find("match");
  fmt::print("Route:       {}, in the {} dialect\n", route.name, route.dialect->name());
  const Errand errand{*route.dialect, operation, method, path, model};
  for (const std::size_t index : rule.targets) {
    if (may_fall_back || !route.targets[index].is_fallback())
      print_target(route.targets[index], errand, options.config);
  }
  const bool lacks_model = model.empty() && route.matches_by_model(method, path);
  fmt::print("Rule:        {}{}\n", match == rule.origins.end() ? "none matches" : source(match->second),
             lacks_model ? ", unless one on the model does: name that with --model" : "");
  fmt::print("Repeatable:  {}\n\n", repeatability(rule.policy, method, operation));
  for (const auto& [key, value, origin] : effective_policy(rule)) {
    fmt::print("  {:<33} {:<36} {}\n", key, value, origin == nullptr ? "built-in default" : source(*origin));
  }

  print_worst_case(rule.policy, operation, repeatable);

  return 0;
}

}  // namespace backstop
