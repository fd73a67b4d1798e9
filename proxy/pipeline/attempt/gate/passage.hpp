#pragma once

#include <memory>
#include <vector>

#include "proxy/pipeline/attempt/gate/gate_visit.hpp"
#include "proxy/pipeline/attempt/gate/in_flight_limit.hpp"

namespace backstop {

/// A max_in_flight, or with no queue, the lack of one.
struct Slots {
  std::shared_ptr<InFlightLimit> queue;
  int count = 0;
};

/// What an attempt holds at one target, from its first wait until its answer has ended.
class Passage {
 public:
  Passage(std::size_t target, std::uint64_t key, std::shared_ptr<SharedGate> gate, const Applicant& applicant)
      : target_(target), key_(key), visit_(std::move(gate), applicant) {}

  std::size_t target() const { return target_; }
  std::uint64_t key() const { return key_; }
  GateVisit& visit() { return visit_; }

  /// Waits at the gate, and for one of the target's own slots. These give a failure if it is turned away.
  Task<std::optional<Failure>> wait_turn(Call& call, const Slots& slots, WaitNote& note);

  /// Waits for one of the rule's.
  Task<std::optional<Failure>> take_shared_slot(Call& call, const Slots& slots, WaitNote& note);

  void end(const Progress& ending);

 private:
  Task<std::optional<Failure>> wait_with_slot(Call& call, const Slots& slots, WaitNote& note);

  std::size_t target_;
  std::uint64_t key_;
  GateVisit visit_;
  std::optional<InFlightLimit::Ticket> own_ticket_;
  std::optional<InFlightLimit::Ticket> shared_ticket_;
};

}  // namespace backstop
