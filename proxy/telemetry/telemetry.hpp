#pragma once

#include <atomic>
#include <mutex>

#include "proxy/core/observer.hpp"
#include "proxy/telemetry/ledger.hpp"
#include "proxy/telemetry/metrics.hpp"
#include "proxy/telemetry/recent_calls.hpp"

namespace backstop {

/// Where every worker reports its calls: to the log, the metrics, and the status page's short memory.
class Telemetry final : public Observer {
 public:
  void call_began(Call& /*call*/) override { ++calls_under_way_; }
  void call_moved_on(Call& call) override;
  void attempt_ended(const Call& call, const AttemptRecord& attempt, const Outcome& outcome) override;
  void call_ended(Call& call) override;

  int calls_under_way() const { return calls_under_way_; }

  void declare_route(const std::string& route);
  std::string render_metrics(std::span<const Reading> readings);

  std::vector<Trace> recent_calls(const CallFilter& filter, std::size_t at_most);

  Ledger ledger();

 private:
  std::atomic<int> calls_under_way_ = 0;
  std::mutex mutex_;
  Metrics metrics_;
  Ledger ledger_;
  RecentCalls recent_;
};

}  // namespace backstop
