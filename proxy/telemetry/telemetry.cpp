#include "proxy/telemetry/telemetry.hpp"

#include <algorithm>

#include "proxy/core/call.hpp"
#include "proxy/telemetry/call_log.hpp"
#include "proxy/telemetry/debug_log.hpp"
#include "proxy/telemetry/log.hpp"

namespace backstop {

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
  log::failure_of("a call's report", [&] {
    log_call(call.trace);
    const std::scoped_lock lock(mutex_);
    metrics_.record(call.trace);
    ledger_.record(call.trace, call.arrival + call.trace.length);
    recent_.add(std::move(call.trace));
  });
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
  return recent_.matching(filter, at_most);
}

}  // namespace backstop
