#include "policies/gate/line.hpp"

#include <algorithm>
#include <utility>

namespace backstop {

void Line::join(Applicant& applicant) {
  if (by_age_.insert(&applicant).second) attempts_left_ += applicant.attempts_left;
  by_attempts_.insert(&applicant);
}

void Line::leave(Applicant& applicant) {
  if (by_age_.erase(&applicant) > 0) attempts_left_ -= applicant.attempts_left;
  by_attempts_.erase(&applicant);
}

void Line::take_all_of(Line& other) {
  by_age_.merge(other.by_age_);
  by_attempts_.merge(other.by_attempts_);
  attempts_left_ += std::exchange(other.attempts_left_, 0);
}

void Ramp::note_failure(Duration took) {
  sends_ = 0;
  failure_time_ = std::max(std::clamp<Duration>(took, 2ms, 1s), scaled(failure_time_, 0.9));
}

Duration Ramp::gap() const { return scaled(failure_time_, 1.2 / static_cast<double>(std::max(1L, sends_))); }

}  // namespace backstop
