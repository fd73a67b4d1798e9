// The metrics that are read from the server's state when they are asked for.
#include "proxy/admin/status.hpp"
#include "proxy/upstream/pool.hpp"

namespace backstop {
namespace {

using Labels = decltype(Reading::labels);

template <class Number>
Reading reading(std::string name, std::string help, Number value, Labels labels = {}) {
  return {std::move(name), std::move(help), static_cast<double>(value), std::move(labels)};
}

void add_route_readings(const Route& route, SharedState& shared, std::vector<Reading>& readings) {
  for (std::size_t i = 0; i < route.upstreams.size(); ++i) {
    const GateTable::Totals gates = shared.gates.totals(&route.upstreams[i]);
    const Labels labels{{"route", route.name}, {"upstream", std::to_string(i)}};
    readings.push_back(reading("backstop_open_circuits",
                               "Gates in an outage, or with an open breaker; upstream 0 is the primary.", gates.down,
                               labels));
    readings.push_back(reading("backstop_parked_calls",
                               "Calls waiting for an outage to end, or for their turn after it.", gates.parked,
                               labels));
    readings.push_back(
        reading("backstop_paced_calls", "Calls waiting for room under a rate limit.", gates.paced, labels));
  }
  readings.push_back(reading("backstop_queued_calls", "Calls waiting behind max_in_flight.",
                             in_flight_load(route, shared).queued, {{"route", route.name}}));
}

}  // namespace

std::string metrics_text(const Status& status) {
  const StoreUsage store = status.shared.store->usage();
  std::vector readings{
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
  for (const Route& route : status.settings->routes) add_route_readings(route, status.shared, readings);
  return status.telemetry.render_metrics(readings);
}

}  // namespace backstop
