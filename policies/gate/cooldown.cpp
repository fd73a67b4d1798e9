#include "policies/gate/cooldown.hpp"

#include <algorithm>

namespace backstop {
namespace {

using Exit = CooldownExit;

constexpr Duration hint_rounding = 1s;
constexpr Duration pause_after_failure = 100ms;
constexpr Duration longest_guessed_pause = 15s;
constexpr double thrift_of_a_refusal = 1.3;
constexpr double thrift_of_a_success = 0.8;
constexpr double most_thrift = 10;

int failures_of(const Applicant& applicant) {
  return std::clamp(applicant.policy->retry.max_attempts - applicant.attempts_left, 0, 3);
}

}  // namespace

void Cooldown::note_refusal(const Applicant& applicant, Duration hint, Duration took, TimePoint now) {
  thrift_ = std::min(most_thrift, thrift_ * thrift_of_a_refusal);
  const bool had_place = applicant.exit == Exit::in_place_of_one;
  const bool is_starving = refusals_.starve(applicant) && (had_place || !places_.are_to_come());
  const bool limit_is_on_rate = had_place && places_.note_refusal(applicant.place) && !refusals_.most_succeed(now);
  if (had_place && !limit_is_on_rate && !is_starving) return;

  const bool some_were_taken = ramp_.sends() > 1;
  if (had_place || is_starving || some_were_taken) places_.give(!had_place && !is_starving);
  if (some_were_taken || line_.empty()) refused_since_ = now;
  // The other attempts that were on their way bring no news.
  if (ramp_.sends() > 0 || is_starving || now + hint > hint_end_ + hint_rounding) {
    is_saving_up_ = is_starving && ramp_.sends() != 1;
    pause_end_ = std::max(pause_end_, now + pause_for(applicant, hint, now));
  }
  ramp_.note_failure(took);
  note_hint(hint, now);
}

Duration Cooldown::pause_for(const Applicant& refused, Duration hint, TimePoint now) const {
  // Until it is back from its own wait, and for longer each time, in case the hint is no real one.
  if (is_saving_up_) return std::max(hint + hint / 9, hint_rounding * (1 + failures_of(refused)));

  Duration length = hint + scaled(hint, refused.draw / 20);
  // A limit for each second began to count when the line began to move.
  if (ramp_.sends() > 4 && now < ramp_began_ + 3 * hint_rounding / 4 && !refusals_.most_succeed(now))
    length -= now - ramp_began_;
  // The line's attempts must outlast a window whose end we are not told.
  return line_.empty() ? length : std::max(length, std::min((now - refused_since_) / 8, longest_guessed_pause));
}

/// It leaves no place, or a blip would use up the whole line's attempts. So the places must be found again soon.
void Cooldown::note_failure(Duration took, TimePoint now) {
  if (line_.empty()) return;
  thrift_ = 1;
  ramp_.note_failure(took);
  pause_end_ = std::max(hint_end_ - hint_rounding, now + pause_after_failure);
}

void Cooldown::note_end(bool was_answered, Duration took, TimePoint now) {
  was_answered ? places_.note_end(took, is_holding(now)) : places_.note_failure();
}

void Cooldown::pause(Duration hint, TimePoint now) {
  pause_end_ = std::max(pause_end_, now + hint);
  note_hint(hint, now);
}

void Cooldown::note_hint(Duration hint, TimePoint now) {
  paused_at_ = now;
  if (now + hint <= hint_end_) return;
  hint_end_ = now + hint;
  hint_ = hint;
}

TimePoint Cooldown::turn_of(Applicant& applicant, TimePoint now) {
  const bool had_best_wait = applicant.was_refused && places_.are_to_come() && !refusals_.most_succeed(now);
  if (!is_holding(now) && !had_best_wait) return now;
  if (!line_.holds(applicant)) applicant.in_line_since = now;
  line_.join(applicant);
  return has_place_for(applicant) ? now : std::min(turn_after_pause(applicant), excused_at(applicant, now));
}

Applicant* Cooldown::next_after_pause() const {
  Applicant* oldest = line_.oldest();
  const bool risks_last_attempt =
      oldest != nullptr && oldest->attempts_left == 1 && ramp_.sends() == 0 && !is_saving_up_;
  return places_.are_to_come() || risks_last_attempt ? line_.best_probe() : oldest;
}

TimePoint Cooldown::turn_after_pause(const Applicant& applicant) const {
  if (&applicant != next_after_pause()) return never;
  const long sends = ramp_.sends();
  if (!places_.are_to_come()) return std::max(pause_end_, last_release_ + (sends == 0 ? 0s : ramp_.gap()));

  // While places keep the vendor busy there is no hurry to find more, least of all for one that has tried already.
  const Duration beat = std::min(hint_, hint_rounding);
  const TimePoint next_try = sends == 0 ? ramp_began_ + std::min(places_.answer_time(), scaled(beat, thrift_))
                                        : last_release_ + ramp_.gap() * std::min(sends, 8L);
  const TimePoint own_try =
      applicant.in_line_since + (applicant.was_refused ? beat * (1 << failures_of(applicant)) : 0s);
  return std::max({pause_end_, next_try, own_try});
}

TimePoint Cooldown::excused_at(const Applicant& applicant, TimePoint now) const {
  if (now < hint_end_ && hint_ > applicant.policy->retry.hint_cap) return now;  // which another route has obeyed
  if (!refusals_.most_succeed(now)) return never;
  // A replica that has only been told of the 429 has no ground to doubt it.
  const bool must_not_wait =
      applicant.is_first && refusals_.some_got_through() && (applicant.is_urgent || hint_end_ > applicant.latest);
  return applicant.has_cooled_down || must_not_wait ? now
                                                    : applicant.in_line_since + scaled(hint_, 1 + applicant.draw / 10);
}

void Cooldown::release(Applicant& applicant, TimePoint now) {
  applicant.exit = has_place_for(applicant)             ? Exit::in_place_of_one
                   : !line_.holds(applicant)            ? Exit::freely
                   : turn_after_pause(applicant) <= now ? Exit::after_pause
                                                        : Exit::excused;
  applicant.cooled_down_at = now;
  line_.leave(applicant);
  if (applicant.exit == Exit::in_place_of_one) applicant.place = places_.take();
  if (applicant.exit == Exit::in_place_of_one || applicant.exit == Exit::excused) return;
  if (ramp_.sends() == 0) ramp_began_ = now;
  if (ramp_.sends() > 0) thrift_ = std::max(1.0, thrift_ * thrift_of_a_success);
  ramp_.note_send();
  last_release_ = now;
}

}  // namespace backstop
