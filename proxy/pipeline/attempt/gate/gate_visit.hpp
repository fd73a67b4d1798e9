#pragma once

#include "proxy/core/call.hpp"
#include "proxy/core/layer.hpp"
#include "proxy/pipeline/attempt/gate/gate_table.hpp"

namespace backstop {

/// Whether its gate may hold a retry for longer than its backoff, and so let it go sooner too.
bool parks_retries(const Call& call);

/// What a gate needs to know of an attempt.
Applicant applicant_for(Call& call, const AttemptPlan& plan, const Target& target, const Policy& policy);

/// Notes what a call waits for. Where it waits in several lines at once, that is the latest.
class WaitNote {
 public:
  explicit WaitNote(Call& call) : call_(call) {}

  void wait_for(WaitReason reason) {
    if (!waiting_ || reason != reason_) waiting_.emplace(call_, reason);
    reason_ = reason;
  }

  void end() { waiting_.reset(); }

 private:
  Call& call_;
  std::optional<Call::Waiting> waiting_;
  WaitReason reason_{};
};

/// One attempt's dealings with its gate. Destroying it leaves the gate, wherever it had come to.
class GateVisit {
 public:
  GateVisit(std::shared_ptr<SharedGate> gate, const Applicant& applicant)
      : gate_(std::move(gate)), applicant_{applicant} {}
  GateVisit(const GateVisit&) = delete;
  ~GateVisit();

  bool may_park() const { return applicant_.may_park; }

  /// Waits for its turn. These two give a failure if it is turned away.
  Task<std::optional<Failure>> pass(WaitNote& note);
  std::optional<Failure> enter();

  /// Gives the length of the cool-down that it starts, if any.
  std::optional<Duration> report(const Outcome& outcome);
  void report_silence();
  void report_whole(const std::optional<Usage>& usage);
  void report_cut();

 private:
  std::shared_ptr<SharedGate> gate_;
  WakeableApplicant applicant_;
  std::optional<Gate::Pass> pass_;
};

}  // namespace backstop
