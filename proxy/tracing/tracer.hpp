#pragma once

#include "proxy/core/call.hpp"
#include "proxy/telemetry/log.hpp"
#include "proxy/tracing/exporter.hpp"
#include "proxy/tracing/spans.hpp"

namespace backstop {

/// Gives each call that is sampled its place in a trace, and exports its spans when it ends. The caller's own decision
/// to sample, or not to, holds.
class Tracer final : public Observer {
 public:
  Tracer(Observer& next, TracingSettings settings, std::optional<EgressProxy> egress)
      : next_(next),
        share_of_new_traces_(settings.share_of_new_traces),
        exporter_(std::move(settings), std::move(egress)) {}

  const Exporter& exporter() const { return exporter_; }

  void call_began(Call& call) override {
    Loop& loop = Loop::current();
    const auto parent = parse_traceparent(call.request.headers.get("traceparent"));
    if (parent ? parent->is_sampled() : loop.draw() < share_of_new_traces_) {
      call.trace.span = parent ? *parent : TraceContext{loop.random_bits(), loop.random_bits() | 1U, 0, 1};
      call.trace.parent_span = std::exchange(call.trace.span->span, loop.random_bits() | 1U);
    }
    next_.call_began(call);
  }

  void call_moved_on(Call& call) override { next_.call_moved_on(call); }

  void attempt_ended(const Call& call, const AttemptRecord& attempt, const Outcome& outcome) override {
    next_.attempt_ended(call, attempt, outcome);
  }

  void call_ended(Call& call) override {
    if (call.trace.span) {
      thread_local std::string spans;
      spans.clear();
      log::failure_of("a call's spans", [&] {
        write_spans(call, spans);
        exporter_.add(spans, 1 + call.history.attempts);
      });
    }
    next_.call_ended(call);
  }

 private:
  Observer& next_;
  double share_of_new_traces_;
  Exporter exporter_;
};

}  // namespace backstop
