#include "policies/gate/parking.hpp"

#include <algorithm>
#include <cmath>

namespace backstop {
namespace {

/// What the backlog may add to the usual rate of calls. A few calls give only a rough idea of that rate.
double added_load(std::size_t parked) { return 0.2 + 0.2 * std::min(1.0, static_cast<double>(parked) / 50); }

/// The next probe waits for the outage's age times this, over the attempts that the parked calls have left.
constexpr double probe_thrift = 16;
constexpr Duration least_probe_gap = 1s;
constexpr Duration widest_probe_gap = 15s;

}  // namespace

void Parking::note_call(TimePoint now) {
  calls_.add(now, 1);
  if (!first_call_) first_call_ = now;
}

double Parking::call_rate(TimePoint now) const {
  const double watched = std::max(1.0, to_seconds(now - first_call_.value_or(now)));
  const double memory = to_seconds(rate_memory);
  return calls_.at(now) / (memory * (1 - std::exp(-watched / memory)));
}

void Parking::note_outage(TimePoint now) {
  rate_before_ = call_rate(now);
  outage_began_ = now;
}

void Parking::note_recovery(TimePoint now) {
  if (by_age_.empty()) return;
  const Applicant& oldest = **by_age_.begin();
  const Duration gathered_in = now - std::max(oldest.arrival, outage_began_);
  const double rate = std::max(
      {rate_before_, call_rate(now), static_cast<double>(waiting()) / std::max(1e-3, to_seconds(gathered_in))});
  release_gap_ = scaled(1s, 1 / (rate * added_load(waiting())));
  next_release_ = now + scaled(release_gap_, oldest.draw);  // or a whole fleet would start at once
}

TimePoint Parking::turn_of(Applicant& applicant, std::optional<TimePoint> outage_since) {
  if (by_age_.insert(&applicant).second) attempts_ += applicant.attempts_left;
  by_attempts_.insert(&applicant);
  if (next(outage_since.has_value()) != &applicant) return never;
  if (!outage_since) return next_release_;

  // New calls are probes too. The gap widens as the outage goes on, so that the parked calls' attempts outlast it.
  const Duration gap =
      scaled(std::max(last_send_ - *outage_since, Duration{}), probe_thrift / static_cast<double>(attempts_));
  return last_send_ + std::clamp(gap, least_probe_gap, widest_probe_gap);
}

void Parking::release(Applicant& applicant, TimePoint now) {
  constexpr Duration timer_slack = 10ms;
  leave(applicant);
  last_send_ = now;
  next_release_ = std::max(next_release_, now - timer_slack) + release_gap_;
}

void Parking::leave(Applicant& applicant) {
  if (by_age_.erase(&applicant) > 0) attempts_ -= applicant.attempts_left;
  by_attempts_.erase(&applicant);
}

Applicant* Parking::next(bool in_outage) const {
  if (by_age_.empty()) return nullptr;
  return in_outage ? *by_attempts_.begin() : *by_age_.begin();
}

}  // namespace backstop
