#pragma once

#include "proxy/core/call.hpp"
#include "proxy/core/layer.hpp"
#include "proxy/pipeline/attempt/gate/gate_table.hpp"

namespace backstop {

/// What a gate needs to know of an attempt.
Applicant applicant_for(Call& call, const AttemptPlan& plan);

/// One attempt's dealings with its gate. Destroying it leaves the gate, wherever it had come to.
class GateVisit {
 public:
  GateVisit(std::shared_ptr<SharedGate> gate, const Applicant& applicant)
      : gate_(std::move(gate)), applicant_{applicant} {}
  GateVisit(const GateVisit&) = delete;
  ~GateVisit();

  /// Waits for its turn. These two give a failure if it is turned away.
  Task<std::optional<Failure>> pass(Call& call);
  std::optional<Failure> enter();

  /// Gives the length of the cool-down that it starts, if any.
  std::optional<Duration> report(const Outcome& outcome);
  void report_whole(const std::optional<Usage>& usage);
  void report_cut();

 private:
  std::shared_ptr<SharedGate> gate_;
  WakeableApplicant applicant_;
  std::optional<Gate::Pass> pass_;
};

}  // namespace backstop
