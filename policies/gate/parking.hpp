#pragma once

#include <optional>

#include "policies/gate/applicant.hpp"
#include "policies/gate/fading_sum.hpp"

namespace backstop {

/// The retries that wait an outage out. A few go as probes while it lasts, and the rest trickle out after it.
class Parking {
 public:
  /// Counts a new call, to know their usual rate.
  void note_call(TimePoint now);
  void note_send(TimePoint now) { last_send_ = now; }
  void note_outage(TimePoint now);
  void note_recovery(TimePoint now);

  /// Parks it, and gives when it may leave: never while it is not the next.
  TimePoint turn_of(Applicant& applicant, std::optional<TimePoint> outage_since);
  /// Lets the next one out.
  void release(Applicant& applicant, TimePoint now);
  void leave(Applicant& applicant);

  bool holds(Applicant& applicant) const { return by_age_.contains(&applicant); }
  Applicant* next(bool in_outage) const;
  std::size_t waiting() const { return by_age_.size(); }

 private:
  struct MostAttemptsFirst {
    bool operator()(const Applicant* a, const Applicant* b) const {
      return a->attempts_left != b->attempts_left ? a->attempts_left > b->attempts_left : OldestFirst()(a, b);
    }
  };

  double call_rate(TimePoint now) const;

  static constexpr Duration rate_memory = 30s;

  std::set<Applicant*, OldestFirst> by_age_;
  std::set<Applicant*, MostAttemptsFirst> by_attempts_;
  long attempts_ = 0;  // that they have left
  TimePoint last_send_;

  FadingSum calls_{rate_memory};
  std::optional<TimePoint> first_call_;
  double rate_before_ = 0;  // since workers that wait for their calls make no new ones during an outage
  TimePoint outage_began_;
  TimePoint next_release_;
  Duration release_gap_{};
};

}  // namespace backstop
