#pragma once

#include "proxy/core/layer.hpp"
#include "proxy/pipeline/attempt/gate/gate_keys.hpp"
#include "proxy/pipeline/attempt/gate/gate_table.hpp"
#include "proxy/pipeline/attempt/gate/in_flight_limit.hpp"

namespace backstop {

/// Takes each attempt through its gate and the max_in_flight queue, and tells the gate what it met.
class GateLayer final : public Sender {
 public:
  /// `limit` is null where the policy sets none.
  GateLayer(SenderPtr next, const Route& route, GateTable& gates, std::shared_ptr<InFlightLimit> limit);

  Task<Outcome> send(Call& call, const AttemptPlan& plan) override;

  /// What this plan would meet, as the retry of an attempt with that verdict.
  Gate::Outlook outlook(Call& call, const AttemptPlan& plan, const Verdict& last);

 private:
  std::uint64_t key_of(Call& call, const AttemptPlan& plan) {
    return keys_[plan.target].key_of(call, call.target(plan.target));
  }

  std::shared_ptr<SharedGate> gate_of(std::uint64_t key, Call& call, const AttemptPlan& plan) {
    return gates_.gate(key, call.route().name, plan.target, call.model_at(call.target(plan.target)));
  }

  SenderPtr next_;
  GateTable& gates_;
  std::shared_ptr<InFlightLimit> limit_;
  std::vector<GateKeys> keys_;  // one for each upstream
};

}  // namespace backstop
