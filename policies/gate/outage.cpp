#include "policies/gate/outage.hpp"

#include <algorithm>

namespace backstop {
namespace {

constexpr std::size_t most_results = 256;
constexpr int cuts_of_an_outage = 8;

}  // namespace

std::uint64_t Outage::note_send(TimePoint now) {
  note_news(now);
  return ++sent_;
}

void Outage::note_result(std::uint64_t attempt, std::uint64_t call, Health health, TimePoint now) {
  last_news_ = std::max(last_news_, now);
  if (health == Health::good) {
    newest_success_ = std::max(newest_success_, attempt);
    for (; !unsuccessful_.empty() && unsuccessful_.begin()->first < attempt;
         unsuccessful_.erase(unsuccessful_.begin())) {
      remember(unsuccessful_.begin()->second.health);
    }
    remember(health);
    if (attempt > sent_before_it_) since_.reset();
  } else if (attempt <= newest_success_) {
    remember(health);
  } else {
    unsuccessful_.emplace(attempt, Result{call, health});
    if (unsuccessful_.size() > most_results) newest_success_ = unsuccessful_.extract(unsuccessful_.begin()).key();
    if (health != Health::unknown) is_broken_ = health == Health::broken;
  }
  if (!since_ && health != Health::unknown && nearly_all_fail()) begin(now);
}

void Outage::note_end(bool whole, TimePoint now) {
  cuts_in_a_row_ = whole ? 0 : std::min(cuts_in_a_row_ + 1, cuts_of_an_outage);
  if (cuts_in_a_row_ < cuts_of_an_outage) return;
  note_news(now);
  is_broken_ = true;
  if (!since_) begin(now);
}

void Outage::remember(Health health) {
  if (health != Health::unknown) (failures_before_ <<= 1)[0] = health != Health::good;
}

void Outage::note_news(TimePoint now) {
  if (now >= last_news_ + forgotten_after) {
    since_.reset();
    if (!unsuccessful_.empty()) newest_success_ = unsuccessful_.rbegin()->first;
    unsuccessful_.clear();
  }
  last_news_ = std::max(last_news_, now);
}

/// Failures come back sooner than answers, so an attempt that is still out counts for the vendor, unless it is newer
/// than every failure.
bool Outage::nearly_all_fail() const {
  std::size_t failures = 0;
  std::size_t unknown = 0;
  std::uint64_t attempts = 0;
  std::uint64_t last_call = 0;
  bool of_several_calls = false;
  for (const auto& [attempt, result] : unsuccessful_) {
    if (result.health == Health::unknown) {
      ++unknown;
      continue;
    }
    of_several_calls |= failures > 0 && result.call != last_call;
    last_call = result.call;
    ++failures;
    attempts = attempt - newest_success_ - unknown;
  }
  // A vendor that has been failing now and then needs a longer run to show that it is down.
  const std::size_t enough = std::min(failures_before_.size(), 2 + 4 * failures_before_.count());
  return of_several_calls && failures >= enough && failures * 10 >= attempts * 9;
}

void Outage::begin(TimePoint now) {
  since_ = now;
  sent_before_it_ = sent_;
}

}  // namespace backstop
