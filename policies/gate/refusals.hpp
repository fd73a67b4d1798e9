#pragma once

#include "policies/gate/applicant.hpp"
#include "policies/gate/fading_sum.hpp"

namespace backstop {

/// What a gate's 429s say of their cause.
class Refusals {
 public:
  void note_answer(const Applicant& applicant, bool refused, TimePoint now) {
    const double bytes = applicant.prompt.text_bytes;
    usual_bytes_ += (bytes - usual_bytes_) / remembered;
    if (refused && !applicant.was_refused) refused_bytes_ += (bytes - refused_bytes_) / remembered;

    // Only first attempts count, so that a few calls that are always refused cannot pass for many.
    if (!applicant.is_first) return;
    const double refusals = refused ? 1 : 0;
    first_attempts_ = std::min(first_attempts_ + 1, remembered);
    refused_share_ += (refusals - refused_share_) / first_attempts_;
    some_got_through_ |= !refused;
    if (applicant.exit != CooldownExit::excused) return;
    excused_.add(now, 1);
    excused_and_refused_.add(now, refusals);
  }

  bool some_got_through() const { return some_got_through_; }

  /// A limit that is obeyed draws few 429s. Whether it is real shows in the calls that are excused from a cool-down.
  bool most_succeed(TimePoint now) const {
    constexpr double few = 0.3;
    constexpr double benefit_of_doubt = 6;  // calls that are taken to have got through
    return refused_share_ <= few && excused_and_refused_.at(now) <= few * (excused_.at(now) + benefit_of_doubt);
  }

  bool show_a_limit(TimePoint now) const {
    return some_got_through_ && first_attempts_ == remembered && !most_succeed(now);
  }

  /// Whether the limit seems to be on tokens, and smaller prompts keep using up those that this one needs.
  bool starve(const Applicant& applicant) const {
    return applicant.was_refused && applicant.prompt.text_bytes > 1.5 * usual_bytes_ &&
           refused_bytes_ > 1.15 * usual_bytes_;
  }

 private:
  static constexpr int remembered = 16;

  int first_attempts_ = 0;
  double refused_share_ = 0;
  bool some_got_through_ = false;
  FadingSum excused_{5min};
  FadingSum excused_and_refused_{5min};
  double usual_bytes_ = 0;
  double refused_bytes_ = 0;
};

}  // namespace backstop
