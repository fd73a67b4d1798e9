#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>

#include "policies/egress.hpp"
#include "proxy/async/signal.hpp"
#include "proxy/core/transport.hpp"
#include "proxy/net/event_loop.hpp"
#include "proxy/tracing/tracing_settings.hpp"

namespace backstop {

/// Sends spans to a collector in batches, from a thread of its own. What the collector cannot take is dropped and
/// counted.
class Exporter {
 public:
  Exporter(TracingSettings settings, std::optional<EgressProxy> egress);
  Exporter(const Exporter&) = delete;

  /// Sends what is left, but does not wait long for a collector that is down.
  ~Exporter();

  /// Any thread may call it, and it never waits.
  void add(std::string_view spans, long count);

  std::atomic<long> exported = 0;
  std::atomic<long> dropped = 0;

 private:
  struct Batch {
    std::string spans;
    long count = 0;
  };

  Task<> run(std::optional<EgressProxy> egress);
  Task<> until_a_batch_is_due();
  Task<> deliver(Transport& transport, Batch batch);
  Task<> until_pause_is_over();
  void drop(long count, std::string_view why);
  Task<Outcome> post(Transport& transport, std::shared_ptr<const Payload> body);

  const TracingSettings settings_;
  std::mutex mutex_;
  std::condition_variable settled_;
  std::deque<Batch> batches_;
  long unsettled_ = 0;  // spans that are neither exported nor dropped
  std::atomic<bool> is_closing_ = false;
  Signal news_;
  TimePoint pause_end_;
  LoopThread thread_;
};

}  // namespace backstop
