#include "proxy/telemetry/recent_calls.hpp"

#include <algorithm>

namespace backstop {
namespace {

constexpr std::size_t most_of_a_kind = 100;

std::size_t outcome_of(const Trace& trace) {
  if (trace.failed() || trace.was_abandoned()) return 3;
  return trace.went_wrong() ? 2 : trace.met_trouble() ? 1 : 0;
}

}  // namespace

void RecentCalls::add(Trace&& trace) {
  // Waiting its turn does not make a call slow, or a paced batch would push out those that are.
  Duration own_time = trace.length;
  for (const WaitRecord& wait : trace.waits) own_time -= wait.length;
  const auto slowness = static_cast<std::size_t>(std::ranges::upper_bound(lengths, own_time) - lengths.begin());

  std::deque<Trace>& kind = kinds_.at(slowness * outcomes + outcome_of(trace));
  if (kind.size() == most_of_a_kind) kind.pop_back();
  kind.push_front(std::move(trace));
}

std::vector<Trace> RecentCalls::matching(const CallFilter& filter, std::size_t at_most) const {
  std::vector<std::pair<std::size_t, const Trace*>> found;  // each with its place among its kind
  for (const std::deque<Trace>& kind : kinds_) {
    std::size_t place = 0;
    for (const Trace& trace : kind) {
      const bool is_troubled = outcome_of(trace) > 0 || trace.length >= suspicious_silence;
      if (filter.names(trace) && (is_troubled || !filter.only_trouble)) found.emplace_back(place++, &trace);
    }
  }
  std::ranges::stable_sort(found, {}, [](const auto& each) { return each.first; });
  found.resize(std::min(found.size(), at_most));

  std::vector<Trace> calls;
  calls.reserve(found.size());
  for (const auto& [place, trace] : found) calls.push_back(*trace);
  std::ranges::sort(calls, std::greater{}, &Trace::began);
  return calls;
}

}  // namespace backstop
