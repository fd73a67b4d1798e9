#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "policies/callers/path_secrets.hpp"
#include "proxy/admin/bounds.hpp"
#include "proxy/admin/json_parts.hpp"
#include "proxy/admin/status.hpp"
#include "proxy/settings/keys.hpp"
#include "proxy/telemetry/version.hpp"
#include "text/strings.hpp"

namespace backstop {

namespace {

constexpr std::size_t most_rows = 500;

json::object rule_of(const Rule& rule, bool own_keys_only) {
  const auto match = rule.origins.find("match");
  json::array keys;
  for (const auto& [path, value, origin] : effective_policy(rule)) {
    if (own_keys_only && (origin == nullptr || origin->scope != match->second.scope)) continue;
    keys.push_back(
        json::object{{"key", path}, {"value", printable(value)}, {"line", origin == nullptr ? 0 : origin->line}});
  }
  json::object shown{
      {"match", own_keys_only ? printable(trim(fmt::format("{} {} {}", fmt::join(rule.methods, ", "),
                                                           without_secrets(rule.path), fmt::join(rule.models, ", "))))
                              : ""}};
  shown["keys"] = std::move(keys);
  return shown;
}

json::object route_of(const Route& route, const Status& status) {
  json::array upstreams;
  for (const Target& upstream : route.targets)
    upstreams.push_back(
        json::object{{"target", upstream.label}, {"url", upstream.shown_url()}, {"model", upstream.model}});
  json::array rules;
  for (const Rule& rule : route.rules) rules.push_back(rule_of(rule, &rule != &route.rules.back()));
  const auto load = in_flight_load(route, status.shared);
  json::object shown{{"name", route.name},
                     {"vendor", route.dialect->name()},
                     {"base_url", status.base_url + route.base_url_path()},
                     {"in_flight", load.running},
                     {"queued", load.queued}};
  shown["upstreams"] = std::move(upstreams);
  shown["rules"] = std::move(rules);
  return shown;
}

/// The commonest first.
json::array errors_of(const Ledger::Account& account) {
  std::multimap<std::uint64_t, std::string_view, std::greater<>> by_count;
  for (const auto& [error, count] : account.recent_errors)
    by_count.emplace(count.at_most(now(), Ledger::recent), error);
  json::array errors;
  for (const auto& [count, error] : by_count) {
    if (count > 0) errors.push_back(json::object{{"error", error}, {"count", count}});
  }
  return errors;
}

json::object model_of(const std::pair<std::string, std::string>& name, const Ledger::Account& account,
                      const CallsUnderWay::Counts& live) {
  const Totals& totals = account.totals;
  json::object shown{{"route", name.first},
                     {"model", name.second},
                     {"under_way", live.calls},
                     {"hanging", live.silent},
                     {"calls", totals.calls},
                     {"failed", totals.failures},
                     {"abandoned", totals.abandoned},
                     {"recent_attempts", account.recent_attempts.at_most(now(), Ledger::recent)},
                     {"recent_failed_attempts", account.recent_failures.at_most(now(), Ledger::recent)},
                     {"replays", totals.replays},
                     {"tokens", json_of(totals.tokens)},
                     {"wasted_tokens", json_of(totals.wasted)},
                     {"saved_tokens", json_of(totals.saved)}};
  shown["recent_errors"] = errors_of(account);
  if (totals.priced_attempts > 0) shown["cost"] = totals.cost;
  return shown;
}

json::array models_of(const Ledger& ledger, const CallsUnderWay& under_way) {
  auto live = under_way.by_route_and_model;
  json::array models;
  for (const auto* table : {&ledger.routes(), &ledger.others_by_name()}) {
    for (const auto& [route, accounts] : *table) {
      for (const auto& [model, account] : accounts) {
        if (model == Ledger::others && !ledger.others_by_name().at(route).empty()) continue;
        const auto found = live.extract({route, model});
        models.push_back(model_of({route, model}, account, found ? found.mapped() : CallsUnderWay::Counts{}));
      }
    }
  }
  for (const auto& [name, counts] : live) {
    if (models.size() < most_rows) models.push_back(model_of(name, {}, counts));
  }
  return models;
}

json::object gate_of(std::uint64_t key, const GateTable::User& user, const std::string& model, const Gate& gate,
                     TimePoint time) {
  constexpr std::array<std::string_view, metered_count> units{"requests", "tokens", "input tokens", "output tokens"};
  json::array allowances;
  for (const auto& [metered, left, limit] : gate.allowances(time))
    allowances.push_back(
        json::object{{"of", units.at(metered)}, {"left", std::llround(left)}, {"limit", std::llround(limit)}});
  const Gate::Load load = gate.load(user.id, time);
  json::object shown{{"id", fmt::format("{:06x}", key >> 40U)},
                     {"route", user.route},
                     {"upstream", user.upstream},
                     {"model", model},
                     {"down", load.is_down},
                     {"out", load.is_out},
                     {"cooling_down", load.is_cooling_down},
                     {"parked", load.parked},
                     {"paced", load.paced}};
  shown["allowances"] = std::move(allowances);
  if (const auto since = gate.outage_since(time)) shown["down_ms"] = (time - *since) / 1ms;
  return shown;
}

json::array gates_of(GateTable& table) {
  json::array troubled;
  json::array calm;
  for (const auto& entry : table.entries()) {
    for (const GateTable::User& user : entry.second.users) {
      entry.second.gate->look([&](const Gate& gate, TimePoint time) {
        json::array& rows = gate.load(user.id, time) == Gate::Load{} ? calm : troubled;
        if (rows.size() < most_rows) rows.push_back(gate_of(entry.first, user, entry.second.model, gate, time));
      });
    }
  }
  troubled.insert(troubled.end(), calm.begin(), calm.end());
  troubled.resize(std::min(troubled.size(), most_rows));
  return troubled;
}

json::array bounds_of(const Status& status) {
  const WallTime wall = Loop::current().wall_now();
  json::array rows;
  for (const auto& [route, bound, standing, limits] : bounds_in_use(status)) {
    if (rows.size() == most_rows) break;
    json::array shown;
    for (const auto& [unit, spent, most] : limits)
      shown.push_back(json::object{{"of", unit}, {"spent", spent}, {"limit", most}});
    json::object row{{"route", route},
                     {"owner", bound->owner},
                     {"caller", standing.caller},
                     {"waiting", standing.waiting},
                     {"reached", !bound->limits.limit_reached_by(standing.spent).empty()}};
    row["limits"] = std::move(shown);
    if (bound->kind == SpendBound::Kind::periodic)
      row["starts_anew_unix_ms"] = bound->end_of_period(wall).time_since_epoch() / 1ms;
    rows.push_back(std::move(row));
  }
  return rows;
}

}  // namespace

std::string status_json(const Status& status, const CallsUnderWay& under_way) {
  json::array errors;
  for (const std::string& error : status.reload_errors) errors.emplace_back(printable(error, 1024));
  json::array routes;
  for (const Route& route : status.settings->routes) routes.push_back(route_of(route, status));
  json::object shown{{"version", version()},
                     {"ready", status.ready},
                     {"store_up", status.shared.store->usage().up},
                     {"memory_bytes", memory_pool.leased.load()},
                     {"memory_limit_bytes", memory_pool.capacity.load()}};
  shown["policy_errors"] = std::move(errors);
  shown["routes"] = std::move(routes);
  shown["models"] = models_of(status.telemetry.ledger(), under_way);
  shown["gates"] = gates_of(status.shared.gates);
  shown["bounds"] = bounds_of(status);
  return json::serialize(shown);
}

}  // namespace backstop
