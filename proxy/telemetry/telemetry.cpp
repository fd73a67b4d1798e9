#include "proxy/telemetry/telemetry.hpp"

#include <algorithm>

#include "proxy/telemetry/call_log.hpp"

namespace backstop {
namespace {

constexpr std::size_t calls_remembered = 50;

}  // namespace

void Telemetry::call_ended(Trace trace) {
  log_call(trace);
  const bool troubled = trace.attempts.size() > 1 || !trace.waits.empty() || trace.gave_up || trace.cut;
  const std::scoped_lock lock(mutex_);
  metrics_.record(trace);
  totals_.add(trace);
  auto& calls = troubled ? troubled_calls_ : plain_calls_;
  if (calls.size() == calls_remembered) calls.pop_front();
  calls.push_back(std::move(trace));
  --calls_under_way_;
}

Totals Telemetry::totals() {
  const std::scoped_lock lock(mutex_);
  return totals_;
}

void Telemetry::declare_route(const std::string& route) {
  const std::scoped_lock lock(mutex_);
  metrics_.declare_route(route);
}

std::string Telemetry::render_metrics(std::span<const Reading> readings) {
  const std::scoped_lock lock(mutex_);
  return metrics_.render(readings);
}

std::vector<Trace> Telemetry::recent_calls() {
  const std::scoped_lock lock(mutex_);
  std::vector<Trace> calls(plain_calls_.begin(), plain_calls_.end());
  calls.insert(calls.end(), troubled_calls_.begin(), troubled_calls_.end());
  std::ranges::sort(calls, std::greater{}, &Trace::began);
  return calls;
}

}  // namespace backstop
