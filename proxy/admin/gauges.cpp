// The metrics that are read from the server's state when they are asked for.
#include "proxy/admin/bounds.hpp"
#include "proxy/admin/status.hpp"
#include "proxy/telemetry/version.hpp"
#include "proxy/upstream/pool.hpp"

namespace backstop {
namespace {

template <class Number>
Reading reading(std::string name, std::string help, Number value, MetricLabels labels = {}) {
  return {std::move(name), std::move(help), static_cast<double>(value), std::move(labels)};
}

void add_route_readings(const Route& route, SharedState& shared, std::vector<Reading>& readings) {
  std::map<std::string, GateTable::Totals> by_target;  // since rules may each list one of the same name
  for (std::size_t i = 0; i < route.targets.size(); ++i) {
    const std::string& name = route.targets[i].name;
    shared.gates.add_to(by_target[name.empty() ? std::to_string(i) : name], route.name, i);
  }
  for (const auto& [target, gates] : by_target) {
    const MetricLabels labels{{"route", route.name}, {"upstream", target}};
    readings.push_back(
        reading("backstop_open_circuits", "Gates in an outage, or with an open breaker.", gates.down, labels));
    readings.push_back(
        reading("backstop_targets_out", "Gates whose quota is spent, or whose key is refused.", gates.out, labels));
    readings.push_back(reading("backstop_parked_calls",
                               "Calls waiting for an outage to end, or for their turn after it.", gates.parked,
                               labels));
    readings.push_back(
        reading("backstop_paced_calls", "Calls waiting for room under a rate limit.", gates.paced, labels));
  }
  readings.push_back(reading("backstop_queued_calls", "Calls waiting behind max_in_flight.",
                             in_flight_load(route, shared).queued, {{"route", route.name}}));
}

void add_live_readings(const Route& route, const CallsUnderWay& under_way, std::vector<Reading>& readings) {
  CallsUnderWay::Counts sum;
  for (const auto& [name, counts] : under_way.by_route_and_model) {
    if (name.first == route.name) sum += counts;
  }
  const MetricLabels labels{{"route", route.name}};
  readings.push_back(
      reading("backstop_silent_calls", "Calls that their upstream has told nothing for 30 s.", sum.silent, labels));
  readings.push_back(reading("backstop_receiving_calls", "Calls whose response is arriving.", sum.receiving, labels));
  readings.push_back(reading("backstop_longest_silence_seconds", "The longest that a call under way has heard nothing.",
                             to_seconds(sum.longest_silence), labels));
}

void add_model_readings(const MetricLabels& labels, const Totals& totals, std::vector<Reading>& readings) {
  const auto add = [&](const char* name, const char* help, auto value, MetricLabels::value_type label) {
    readings.push_back(reading(name, help, value, labels));
    readings.back().labels.push_back(std::move(label));
  };
  const auto add_tokens = [&](const char* name, const char* help, const Usage& usage) {
    add(name, help, usage.input, {"kind", "input"});
    add(name, help, usage.output, {"kind", "output"});
    add(name, help, usage.cached, {"kind", "cached"});
  };
  constexpr const char* by_result = "Upstream attempts, by the model that they were sent to.";
  add("backstop_model_attempts_total", by_result, totals.attempts - totals.failed_attempts, {"failed", "false"});
  add("backstop_model_attempts_total", by_result, totals.failed_attempts, {"failed", "true"});
  if (totals.priced_attempts > 0)
    readings.push_back(
        reading("backstop_cost_total", "What attempts cost, by the policy's prices.", totals.cost, labels));
  if (totals.tokens == Usage{} && totals.saved == Usage{}) return;
  add_tokens("backstop_tokens_total", "Tokens that the vendor reported. Cached ones are also in input.", totals.tokens);
  add_tokens("backstop_wasted_tokens_total", "The part of those in attempts that failed or lost a race.",
             totals.wasted);
  add_tokens("backstop_saved_tokens_total", "Tokens in responses that were replayed, joined or rejoined.",
             totals.saved);
}

void add_spend_readings(const Status& status, std::vector<Reading>& readings) {
  std::map<std::pair<std::string_view, std::string_view>, double> fullest;
  for (const BoundInUse& bound : bounds_in_use(status)) {
    for (const BoundInUse::Limit& limit : bound.limits) {
      double& share = fullest[{bound.route, limit.unit}];
      share = std::max(share, limit.share());
    }
  }
  for (const auto& [name, share] : fullest) {
    readings.push_back(reading("backstop_spend_used_ratio",
                               "The share of a bound that is spent, for a route's fullest rule or caller.", share,
                               {{"route", std::string(name.first)}, {"bound", std::string(name.second)}}));
  }
}

}  // namespace

std::string metrics_text(const Status& status, const CallsUnderWay& under_way) {
  const StoreUsage store = status.shared.store->usage();
  std::vector readings{
      reading("backstop_build_info", "Always 1.", 1, {{"version", std::string(version())}}),
      reading("backstop_calls_in_progress", "Calls under way.", status.telemetry.calls_under_way()),
      reading("backstop_client_connections", "Open client connections.", status.connections.load()),
      reading("backstop_pool_connections", "Open upstream connections.", pool_statistics.open.load()),
      reading("backstop_pool_idle_connections", "Upstream connections waiting in a pool.", pool_statistics.idle.load()),
      reading("backstop_pool_connections_opened_total", "Upstream connections opened.", pool_statistics.opened.load()),
      reading("backstop_memory_bytes", "What calls and connections hold.", memory_pool.leased.load()),
      reading("backstop_memory_limit_bytes", "limits.memory.", memory_pool.capacity.load()),
      reading("backstop_store_up", "Whether the idempotency store's latest operation worked.", store.up),
      reading("backstop_store_bytes", "What a sqlite or memory store holds, as of its latest use.", store.bytes),
      reading("backstop_store_capacity_bytes", "limits.store_size.", status.settings->limits.store_size),
      reading("backstop_active_cooldowns", "Pairs of credential and model that are cooling down.",
              status.shared.gates.totals().cooling_down),
      reading("backstop_reloads_total", "Reloads of the policy.", status.reloads, {{"result", "ok"}}),
      reading("backstop_reloads_total", "", status.failed_reloads, {{"result", "failed"}}),
      reading("backstop_policy_current", "0 while the policy file has errors and an older one stays in force.",
              status.reload_errors.empty()),
      reading("backstop_log_lines_dropped_total", "Log lines lost to a blocked output.", log::dropped_lines()),
  };
  for (const Route& route : status.settings->routes) {
    add_route_readings(route, status.shared, readings);
    add_live_readings(route, under_way, readings);
  }
  add_spend_readings(status, readings);
  if (const Exporter* exporter = status.exporter) {
    readings.push_back(
        reading("backstop_spans_exported_total", "Spans that the collector took.", exporter->exported.load()));
    readings.push_back(reading("backstop_spans_dropped_total", "Spans lost to a slow or failing collector.",
                               exporter->dropped.load()));
  }
  const Ledger ledger = status.telemetry.ledger();
  for (const auto& [route, models] : ledger.routes()) {
    for (const auto& [model, account] : models) {
      if (!route.empty()) add_model_readings({{"route", route}, {"model", model}}, account.totals, readings);
    }
  }
  return status.telemetry.render_metrics(readings);
}

}  // namespace backstop
