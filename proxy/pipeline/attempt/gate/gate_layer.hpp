#pragma once

#include <memory>
#include <vector>

#include "proxy/core/layer.hpp"
#include "proxy/core/named_table.hpp"
#include "proxy/pipeline/attempt/gate/gate_keys.hpp"
#include "proxy/pipeline/attempt/gate/passage.hpp"

namespace backstop {

/// Names a target's own max_in_flight queue.
std::string in_flight_limit_of(const Route& route, const Target& target);

/// Takes each attempt through its gate and the max_in_flight queues, and tells the gate what it met. In a pool, it
/// waits at every member that may take it, and goes to the first with room.
class GateLayer final : public Sender {
 public:
  GateLayer(SenderPtr next, const Route& route, const Rule& rule, GateTable& gates, NamedTable<InFlightLimit>& queues);

  Task<Outcome> send(Call& call, const AttemptPlan& plan) override;

  /// What this plan would meet, as the retry of an attempt with that verdict.
  Gate::Outlook outlook(Call& call, const AttemptPlan& plan, const Verdict& last);

 private:
  /// What the rule has for one target.
  struct Way {
    Policy policy;  // with the target's own pacing
    GateTable::User user;
    Slots slots;
    GateKeys keys;
  };
  class Race;

  std::unique_ptr<Passage> passage_to(std::size_t target, Call& call, const AttemptPlan& plan);
  std::shared_ptr<SharedGate> gate_of(std::uint64_t key, std::size_t target, Call& call);
  Task<Outcome> send_to_first_with_room(Call& call, const AttemptPlan& plan);
  Task<Outcome> send_through(std::unique_ptr<Passage> given, Call& call, const AttemptPlan& plan);

  SenderPtr next_;
  GateTable& gates_;
  Slots shared_slots_;
  std::vector<std::unique_ptr<Way>> ways_;  // null for the targets of other rules
};

}  // namespace backstop
