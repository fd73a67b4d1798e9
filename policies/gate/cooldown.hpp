#pragma once

#include <optional>

#include "policies/gate/fading_sum.hpp"
#include "policies/retry/verdict.hpp"

namespace backstop {

/// The pause that one 429 imposes on a gate's other calls. While most calls succeed it is brief, and a call sits out
/// only one. Otherwise the held calls leave further apart each time.
class Cooldown {
 public:
  /// Only first attempts count, so that a few calls that are always refused cannot pass for many.
  void note_first_attempt(TimePoint sent, bool refused, TimePoint now);
  void extend(TimePoint now, Duration hint);
  /// For a 429 that says nothing of when to return. It starts a pause only where a limit has shown itself.
  void note_bare_refusal(TimePoint now);

  bool is_active(TimePoint now) const { return now < until_; }
  bool some_got_through() const { return some_got_through_; }
  /// A call that `is_excused` goes on while most succeed. One that `is_paced` afterwards needs no spreading here.
  std::optional<Hold> hold(TimePoint now, bool is_excused, bool is_paced);

 private:
  bool most_succeed(TimePoint now) const;

  TimePoint began_;
  TimePoint until_;
  TimePoint calm_at_;
  Duration length_{};
  long held_ = 0;
  int widening_ = 1;

  int first_attempts_ = 0;
  double refused_share_ = 0;
  bool some_got_through_ = false;
  // A limit that is obeyed draws few 429s. Whether it is real shows in the calls that go in spite of a pause.
  FadingSum sent_in_pauses_{5min};
  FadingSum refused_in_pauses_{5min};
};

}  // namespace backstop
