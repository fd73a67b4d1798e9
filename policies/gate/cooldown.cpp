#include "policies/gate/cooldown.hpp"

#include <algorithm>

namespace backstop {
namespace {

constexpr Duration guessed_hint = 1s;
constexpr Duration widest_spread = 60s;
constexpr int mild_widening = 4;
constexpr int most_widening = 256;
constexpr int first_attempts_remembered = 16;

}  // namespace

void Cooldown::note_first_attempt(TimePoint sent, bool refused, TimePoint now) {
  const double refusals = refused ? 1 : 0;
  first_attempts_ = std::min(first_attempts_ + 1, first_attempts_remembered);
  refused_share_ += (refusals - refused_share_) / first_attempts_;
  some_got_through_ |= !refused;
  if (sent < began_ || sent >= until_) return;
  sent_in_pauses_.add(now, 1);
  refused_in_pauses_.add(now, refusals);
}

void Cooldown::extend(TimePoint now, Duration hint) {
  if (!is_active(now)) {
    // A limit that is hit again so soon shows that the calls left too close together.
    widening_ = now < calm_at_ ? std::min(2 * widening_, most_succeed(now) ? mild_widening : most_widening) : 1;
    began_ = now;
    held_ = 0;
  }
  if (now + hint <= until_) return;
  until_ = now + hint;
  length_ = hint;
  calm_at_ = std::max(calm_at_, until_ + length_);
}

void Cooldown::note_bare_refusal(TimePoint now) {
  if (some_got_through_ && first_attempts_ == first_attempts_remembered && !most_succeed(now))
    extend(now, guessed_hint);
}

std::optional<Hold> Cooldown::hold(TimePoint now, bool is_excused, bool is_paced) {
  if (!is_active(now) || (is_excused && most_succeed(now))) return std::nullopt;
  const Duration widest = is_paced ? length_ / 10 : most_succeed(now) ? length_ : widest_spread;
  const Duration spread = std::min(widest, widening_ * spread_of(length_, held_++, length_));
  calm_at_ = std::max(calm_at_, until_ + spread);
  return Hold{until_ - now, spread};
}

bool Cooldown::most_succeed(TimePoint now) const {
  constexpr double few = 0.3;
  constexpr double benefit_of_doubt = 6;  // calls that are taken to have got through
  return refused_share_ <= few && refused_in_pauses_.at(now) <= few * (sent_in_pauses_.at(now) + benefit_of_doubt);
}

}  // namespace backstop
