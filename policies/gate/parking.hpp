#pragma once

#include <optional>

#include "policies/gate/fading_sum.hpp"
#include "policies/gate/line.hpp"

namespace backstop {

/// The retries of attempts that failed. Each waits for its backoff, unless calls are failing one after another. Then a
/// few go as probes, and the rest when one gets through: at once after a blip, and as a trickle after an outage.
class Parking {
 public:
  /// Counts a new call, to know their usual rate.
  void note_call(TimePoint now);
  void note_send(TimePoint now);
  void note_failure(std::uint64_t attempt, std::uint64_t call, TimePoint sent, TimePoint now);
  void note_success(std::uint64_t attempt);
  void note_outage(TimePoint now);
  void note_recovery(TimePoint now);

  /// Parks it, and gives when it may leave.
  TimePoint turn_of(Applicant& applicant, std::optional<TimePoint> outage_since);
  void release(Applicant& applicant, TimePoint now);
  void leave(Applicant& applicant);

  bool holds(Applicant& applicant) const { return waiting_.holds(applicant) || backlog_.holds(applicant); }
  bool is_draining(Applicant& applicant) const { return backlog_.holds(applicant); }
  Applicant* next_probe() const { return waiting_.best_probe(); }
  const Line& waiting() const { return waiting_; }
  const Line& backlog() const { return backlog_; }

 private:
  /// Failures with no other attempt between them.
  struct Run {
    TimePoint began;
    std::uint64_t last_attempt = 0;
    std::uint64_t last_call = 0;
    bool is_of_several_calls = false;
  };

  double call_rate(TimePoint now) const;
  TimePoint next_probe_time(TimePoint failing_since) const;

  static constexpr Duration rate_memory = 30s;

  Line waiting_;
  Line backlog_;  // whose trouble is over
  Run run_;
  Ramp ramp_;
  TimePoint last_send_;
  FadingSum calls_{rate_memory};
  std::optional<TimePoint> first_call_;
  double rate_before_ = 0;  // since workers that wait for their calls make no new ones during an outage
  TimePoint outage_began_;
  TimePoint next_release_;
  Duration release_gap_{};
};

}  // namespace backstop
