#pragma once

#include <atomic>
#include <deque>
#include <mutex>

#include "proxy/telemetry/metrics.hpp"
#include "proxy/telemetry/totals.hpp"

namespace backstop {

/// Where every worker reports its calls: to the log, the metrics, and the status page's short memory.
class Telemetry final : public Observer {
 public:
  void call_began() override { ++calls_under_way_; }
  void call_ended(Trace trace) override;

  int calls_under_way() const { return calls_under_way_; }

  void declare_route(const std::string& route);
  std::string render_metrics(std::span<const Reading> readings);

  /// The newest first. Calls that met trouble are kept apart, so that a flood of plain ones cannot push them out.
  std::vector<Trace> recent_calls();

  Totals totals();

 private:
  std::atomic<int> calls_under_way_ = 0;
  std::mutex mutex_;
  Metrics metrics_;
  Totals totals_;
  std::deque<Trace> plain_calls_;
  std::deque<Trace> troubled_calls_;
};

}  // namespace backstop
