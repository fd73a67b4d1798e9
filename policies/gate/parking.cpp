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

/// Within this, the SDKs' own retries would bring every call back, so we must be as quick as they are.
constexpr Duration longest_blip = 3s;
constexpr std::uint64_t most_out_of_order = 4;
constexpr double probe_thrift_in_blip = 4;
constexpr Duration least_probe_gap_in_blip = 100ms;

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

void Parking::note_send(TimePoint now) {
  last_send_ = now;
  ramp_.note_send();
}

void Parking::note_failure(std::uint64_t attempt, std::uint64_t call, TimePoint sent, TimePoint now) {
  ramp_.note_failure(now - sent);
  if (attempt < run_.last_attempt) return;
  const bool goes_on =
      run_.last_attempt > 0 && attempt <= run_.last_attempt + (run_.is_of_several_calls ? most_out_of_order : 1);
  run_ = {goes_on ? run_.began : now, attempt, call, goes_on && (run_.is_of_several_calls || call != run_.last_call)};
}

void Parking::note_success(std::uint64_t attempt) {
  if (attempt < run_.last_attempt) return;
  if (run_.is_of_several_calls) backlog_.take_all_of(waiting_);
  run_ = {};
  if (backlog_.empty()) release_gap_ = 0s;
}

void Parking::note_outage(TimePoint now) {
  rate_before_ = call_rate(now);
  outage_began_ = now;
  waiting_.take_all_of(backlog_);
}

void Parking::note_recovery(TimePoint now) {
  backlog_.take_all_of(waiting_);
  if (backlog_.empty() || now - outage_began_ < longest_blip) return;
  const Applicant& oldest = *backlog_.oldest();
  const auto parked = static_cast<double>(backlog_.size());
  const Duration gathered_in = now - std::max(oldest.arrival, outage_began_);
  const double rate = std::max({rate_before_, call_rate(now), parked / std::max(1e-3, to_seconds(gathered_in))});
  release_gap_ = scaled(1s, 1 / (rate * added_load(backlog_.size())));
  next_release_ = now + scaled(release_gap_, oldest.draw);  // or a whole fleet would start at once
}

TimePoint Parking::turn_of(Applicant& applicant, std::optional<TimePoint> outage_since) {
  if (backlog_.holds(applicant)) return &applicant == backlog_.oldest() ? next_release_ : never;
  waiting_.join(applicant);
  const TimePoint own_turn = outage_since ? never : applicant.end_of_backoff;
  const TimePoint failing_since = std::min(outage_since.value_or(never), run_.is_of_several_calls ? run_.began : never);
  if (failing_since == never || &applicant != next_probe()) return own_turn;
  return std::min(own_turn, next_probe_time(failing_since));
}

/// New calls are probes too. The gap widens as the trouble goes on, so that the parked calls' attempts outlast it.
TimePoint Parking::next_probe_time(TimePoint failing_since) const {
  const Duration age = std::max(last_send_ - failing_since, Duration{});
  const Duration share = scaled(age, 1 / static_cast<double>(waiting_.attempts_left()));
  // A call keeps its last three attempts for a longer trouble.
  if (age >= longest_blip || (ramp_.sends() == 0 && next_probe()->attempts_left <= 3))
    return last_send_ + std::clamp(scaled(share, probe_thrift), least_probe_gap, widest_probe_gap);
  if (ramp_.sends() > 0) return last_send_ + ramp_.gap();
  return last_send_ + std::max(scaled(share, probe_thrift_in_blip), least_probe_gap_in_blip);
}

void Parking::release(Applicant& applicant, TimePoint now) {
  constexpr Duration timer_slack = 10ms;
  if (backlog_.holds(applicant)) next_release_ = std::max(next_release_, now - timer_slack) + release_gap_;
  leave(applicant);
  last_send_ = now;
}

void Parking::leave(Applicant& applicant) {
  waiting_.leave(applicant);
  backlog_.leave(applicant);
}

}  // namespace backstop
