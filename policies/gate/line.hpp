#pragma once

#include <set>

#include "policies/gate/applicant.hpp"

namespace backstop {

/// Attempts that wait for an upstream to take calls again.
class Line {
 public:
  void join(Applicant& applicant);
  void leave(Applicant& applicant);
  void take_all_of(Line& other);

  bool holds(Applicant& applicant) const { return by_age_.contains(&applicant); }
  bool empty() const { return by_age_.empty(); }
  std::size_t size() const { return by_age_.size(); }
  long attempts_left() const { return attempts_left_; }
  auto begin() const { return by_age_.begin(); }
  auto end() const { return by_age_.end(); }

  /// These two are null if it is empty.
  Applicant* oldest() const { return empty() ? nullptr : *by_age_.begin(); }
  /// The one that can best afford to fail.
  Applicant* best_probe() const { return empty() ? nullptr : *by_attempts_.begin(); }

 private:
  struct MostAttemptsFirst {
    bool operator()(const Applicant* a, const Applicant* b) const {
      return a->attempts_left != b->attempts_left ? a->attempts_left > b->attempts_left : OldestFirst()(a, b);
    }
  };

  std::set<Applicant*, OldestFirst> by_age_;
  std::set<Applicant*, MostAttemptsFirst> by_attempts_;
  long attempts_left_ = 0;
};

/// Lets a line out ever faster until an attempt fails. A failure comes back much sooner than an answer, so an attempt
/// that has been out for longer than failures take has most likely been accepted.
class Ramp {
 public:
  void note_send() { ++sends_; }
  void note_failure(Duration took);

  /// Since the latest failure.
  long sends() const { return sends_; }
  /// From the latest of those to the next.
  Duration gap() const;

 private:
  Duration failure_time_{};
  long sends_ = 0;
};

}  // namespace backstop
