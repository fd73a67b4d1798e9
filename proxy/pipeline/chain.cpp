#include "proxy/pipeline/chain.hpp"

#include <set>

namespace backstop {

HandlerPtr build_chain(const Route& route, const Rule& rule, const Limits& limits, SharedState& shared,
                       const Transports& transports) {
  const Policy& policy = rule.policy;
  const auto budget = shared.budgets.get(route.name);

  auto gate_layer = std::make_unique<GateLayer>(attempt_layer(route, transports, shared), route, rule, shared.gates,
                                                shared.in_flight_limits);
  GateLayer& gates = *gate_layer;
  SenderPtr sender = std::move(gate_layer);
  if (policy.hedge.enabled) sender = hedge_layer(std::move(sender), budget);

  auto retries = std::make_unique<RetryLoop>(std::move(sender), gates, budget);
  HandlerPtr chain = policy.pause_turn.enabled ? pause_turn_layer(std::move(retries)) : std::move(retries);
  if (route.targets[rule.targets.front()].is_member()) chain = pool_layer(std::move(chain), route, shared.pool_memory);
  if (!rule.bounds.empty() || !route.prices.empty()) chain = spend_layer(std::move(chain), shared);
  if (policy.retry.resends) chain = resends_layer(std::move(chain), shared.failed_calls);
  if (shared.job) chain = resume_layer(std::move(chain), shared, limits.stored_response);
  chain = rejoin_layer(std::move(chain), shared.kept_calls);  // even when off, for the calls kept before a reload
  chain = keys_layer(std::move(chain), shared, limits.stored_response);
  return rescue_layer(std::move(chain), shared);
}

InFlightLimit::Load in_flight_load(const Route& route, SharedState& shared) {
  std::set<std::string> scopes;
  for (const Rule& rule : route.rules) scopes.insert(rule.in_flight_limit);
  for (const Target& target : route.targets) {
    if (target.max_in_flight) scopes.insert(in_flight_limit_of(route, target));
  }
  InFlightLimit::Load sum;
  for (const std::string& scope : scopes) {
    const auto load = shared.in_flight_limits.get(scope)->load();
    sum = {sum.running + load.running, sum.queued + load.queued};
  }
  return sum;
}

}  // namespace backstop
