#include "proxy/admin/steps_json.hpp"

#include <algorithm>

namespace backstop {
namespace {

constexpr Duration shortest_gap = 50ms;

json::object described(const Trace& trace, const AttemptRecord& attempt) {
  json::object step{{"attempt", name_of(attempt.role)},
                    {"upstream", attempt.target},
                    {"result", attempt.result()},
                    {"failed", trace.has_failed(attempt)}};
  set_if_any(step, "target", attempt.target_label);
  set_if_any(step, "moved", name_of(attempt.moved));
  set_if_any(step, "fix", attempt.fix);
  set_if_any(step, "model", attempt.model);
  set_if_any(step, "injected", attempt.injected ? name_of(*attempt.injected) : "");
  set_if_any(step, "means", name_of(attempt.fault));
  set_if_any(step, "code", attempt.error_code);
  set_if_any(step, "vendor_request_id", attempt.vendor_request_id);
  return step;
}

class Steps {
 public:
  explicit Steps(const Trace& trace) : trace_(trace) {}

  void add(json::object step, Duration start, Duration length) {
    if (start >= trace_.upload_start) fill_until(start);
    // A large upload goes on beside its attempt, whose time is not the vendor's while we wait for the client.
    const Duration end = std::max(start, start + length);
    put(std::move(step), std::clamp(upload_end_, start, end), end);
  }

  void add_wait(std::string_view name, Duration start, Duration length) { add({{"wait", name}}, start, length); }

  void fill_until(Duration time) {
    if (!std::exchange(has_upload_, true) && trace_.upload >= shortest_gap) {
      upload_end_ = trace_.upload_start + trace_.upload;
      put({{"wait", name_of(Stage::request_body)}}, trace_.upload_start, upload_end_);
    }
    const std::string_view filler = trace_.sharing != Sharing::none ? "duplicate"
                                    : trace_.key_id.empty()         ? "backstop"
                                                                    : "store";
    if (time - covered_ >= shortest_gap) put({{"wait", filler}}, covered_, time);
  }

  json::array take() { return std::move(steps_); }

 private:
  void put(json::object step, Duration start, Duration end) {
    step["start_ms"] = start / 1ms;
    step["ms"] = (end - start) / 1ms;
    steps_.push_back(std::move(step));
    covered_ = std::max(covered_, end);
  }

  const Trace& trace_;
  json::array steps_;
  Duration covered_{};
  Duration upload_end_{};
  bool has_upload_ = false;
};

}  // namespace

json::array steps_of(const Trace& trace) {
  Steps steps(trace);
  trace.in_order(
      [&](const AttemptRecord& attempt) {
        steps.add(described(trace, attempt), attempt.start, trace.length_of(attempt));
      },
      [&](const WaitRecord& wait) { steps.add_wait(name_of(wait.reason), wait.start, wait.length); });
  if (const auto& wait = trace.wait) steps.add_wait(name_of(wait->reason), wait->start, trace.length - wait->start);
  steps.fill_until(trace.length - trace.reading);
  if (trace.reading >= shortest_gap)
    steps.add_wait(name_of(Stage::client), trace.length - trace.reading, trace.reading);
  return steps.take();
}

}  // namespace backstop
