#pragma once

#include "policies/gate/line.hpp"
#include "policies/gate/places.hpp"
#include "policies/gate/refusals.hpp"

namespace backstop {

/// The line that a 429 puts a gate's calls in. CooldownExit has the ways out of it.
class Cooldown {
 public:
  void note_send() { places_.note_send(); }
  void note_answer(const Applicant& applicant, bool refused, TimePoint now) {
    refusals_.note_answer(applicant, refused, now);
  }
  /// `took` is always the attempt's time. A failure is one that is no 429.
  void note_refusal(const Applicant& applicant, Duration hint, Duration took, TimePoint now);
  void note_failure(Duration took, TimePoint now);
  void note_end(bool was_answered, Duration took, TimePoint now);
  /// For a 429 that another replica met.
  void pause(Duration hint, TimePoint now);

  /// Whether a 429 with no hint is reason enough to pause.
  bool has_seen_a_limit(TimePoint now) const { return refusals_.show_a_limit(now); }
  bool is_holding(TimePoint now) const { return now < pause_end_ || !line_.empty(); }
  bool has_paused_since(TimePoint time) const { return paused_at_ > time; }
  Duration hint_left(TimePoint now) const { return std::max(hint_end_ - now, Duration{}); }

  /// Puts it in line if need be, and gives when it may leave.
  TimePoint turn_of(Applicant& applicant, TimePoint now);
  void release(Applicant& applicant, TimePoint now);
  void leave(Applicant& applicant) { line_.leave(applicant); }

  Applicant* next_after_pause() const;
  const Line& line() const { return line_; }

 private:
  Duration pause_for(const Applicant& refused, Duration hint, TimePoint now) const;
  void note_hint(Duration hint, TimePoint now);
  bool has_place_for(const Applicant& applicant) const { return places_.has_free() && &applicant == line_.oldest(); }
  TimePoint turn_after_pause(const Applicant& applicant) const;
  TimePoint excused_at(const Applicant& applicant, TimePoint now) const;

  Line line_;
  Refusals refusals_;
  Places places_;
  Ramp ramp_;
  TimePoint ramp_began_;
  TimePoint last_release_;
  TimePoint paused_at_;
  TimePoint pause_end_;
  TimePoint refused_since_;  // with nothing taken after any pause
  Duration hint_{};
  TimePoint hint_end_;
  double thrift_ = 1;          // grows while looking for more places only draws 429s
  bool is_saving_up_ = false;  // for a large prompt
};

}  // namespace backstop
