#include "proxy/telemetry/telemetry.hpp"

#include <algorithm>

#include "proxy/core/call.hpp"
#include "proxy/telemetry/call_log.hpp"
#include "proxy/telemetry/debug_log.hpp"
#include "proxy/telemetry/log.hpp"

namespace backstop {
namespace {

constexpr std::size_t plain_calls_remembered = 100;
constexpr std::size_t troubled_calls_remembered = 400;

}  // namespace

void Telemetry::call_moved_on(Call& call) {
  if (log::wants(log::Level::debug)) log_progress(call);
}

void Telemetry::attempt_ended(const Call& call, const AttemptRecord& attempt, const Outcome& outcome) {
  if (log::wants(log::Level::debug)) log_attempt(call, attempt, outcome);
  if (attempt.state != AttemptRecord::State::failed) return;
  const std::scoped_lock lock(mutex_);
  ledger_.record_failure(call.trace, attempt, now());
}

void Telemetry::call_ended(Call& call) {
  Trace& trace = call.trace;
  log_call(trace);
  const bool troubled = trace.met_trouble();
  const std::scoped_lock lock(mutex_);
  metrics_.record(trace);
  ledger_.record(trace, call.arrival + trace.length);
  auto& calls = troubled ? troubled_calls_ : plain_calls_;
  if (calls.size() == (troubled ? troubled_calls_remembered : plain_calls_remembered)) calls.pop_front();
  calls.push_back(std::move(trace));
  --calls_under_way_;
}

Ledger Telemetry::ledger() {
  const std::scoped_lock lock(mutex_);
  return ledger_;
}

void Telemetry::declare_route(const std::string& route) {
  const std::scoped_lock lock(mutex_);
  metrics_.declare_route(route);
}

std::string Telemetry::render_metrics(std::span<const Reading> readings) {
  const std::scoped_lock lock(mutex_);
  return metrics_.render(readings);
}

std::vector<Trace> Telemetry::recent_calls(const CallFilter& filter, std::size_t at_most) {
  const std::scoped_lock lock(mutex_);
  std::vector<Trace> calls;
  for (const auto* kept : {&troubled_calls_, &plain_calls_}) {
    if (kept == &plain_calls_ && filter.only_trouble) break;
    const std::size_t limit = calls.size() + (filter.only_trouble ? at_most : at_most / 2);
    for (auto trace = kept->rbegin(); trace != kept->rend() && calls.size() < limit; ++trace) {
      if (filter.names(*trace)) calls.push_back(*trace);
    }
  }
  std::ranges::sort(calls, std::greater{}, &Trace::began);
  return calls;
}

}  // namespace backstop
