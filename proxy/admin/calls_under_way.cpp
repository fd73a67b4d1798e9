#include "proxy/admin/calls_under_way.hpp"

#include <algorithm>

#include "proxy/core/call.hpp"

namespace backstop {

namespace {

constexpr Duration longest_wait_for_workers = 1s;

/// A stream that nobody is reading waits for its client, and so does an attempt whose upload has stalled.
Stage stage_of(const Call& call) {
  const Trace& trace = call.trace;
  if (call.request.body && call.request.body->is_awaited()) return Stage::request_body;
  return trace.stage == Stage::stream && !trace.attempts.empty() && !call.reads_upstream ? Stage::client : trace.stage;
}

std::optional<Duration> silence_of(const Call& call) {
  const Trace& trace = call.trace;
  const Stage stage = stage_of(call);
  if (trace.wait || trace.attempts.empty() || stage < Stage::response || stage > Stage::stream) return std::nullopt;
  return now() - std::max(call.last_heard, call.arrival + trace.attempts.back().start);
}

CallFilter::Party awaited_by(const Call& call) {
  using enum CallFilter::Party;
  const Stage stage = stage_of(call);
  if (call.trace.wait || stage == Stage::store) return backstop;
  return stage == Stage::request_body || stage == Stage::client ? client : vendor;
}

/// The greatest comes first.
auto rank_of(std::optional<Duration> silence, WallTime began) { return std::pair{silence, -began.time_since_epoch()}; }

CallsUnderWay::Entry entry_of(const Call& call) {
  CallsUnderWay::Entry entry{call.trace, silence_of(call)};
  Trace& trace = entry.trace;
  trace.length = call.elapsed();
  if (trace.stage == Stage::client) trace.reading = trace.length - trace.stage_start;
  trace.stage = stage_of(call);
  if (trace.stage == Stage::request_body && !trace.wait)
    trace.upload = trace.length - trace.upload_start - (call.request.body ? call.request.body->time_unwanted() : 0s);
  return entry;
}

CallsUnderWay calls_of_this_worker(const CallFilter& filter, std::size_t at_most) {
  CallsUnderWay found;
  std::vector<const Call*> matching;
  for (const Call& call : Call::under_way()) {
    const Trace& trace = call.trace;
    const auto silence = silence_of(call);
    const bool is_silent = silence >= suspicious_silence;
    const bool is_receiving = !trace.wait && trace.stage >= Stage::rest_of_response && !is_silent;
    const std::string& model = trace.attempts.empty() ? trace.model : trace.model_of(trace.attempts.back());
    found.by_route_and_model[{trace.route, model}] +=
        {1, is_silent ? 1 : 0, is_receiving ? 1 : 0, trace.wait ? 1 : 0, silence.value_or(0s)};

    const bool is_troubled = is_silent || trace.met_trouble();
    if (filter.names(trace) && (is_troubled || !filter.only_trouble) &&
        (!filter.waits_for || filter.waits_for == awaited_by(call)))
      matching.push_back(&call);
  }

  found.matching = std::ssize(matching);
  const auto listed = std::span(matching).first(std::min(at_most, matching.size()));
  std::ranges::partial_sort(matching, matching.begin() + std::ssize(listed), std::greater{},
                            [](const Call* call) { return rank_of(silence_of(*call), call->trace.began); });
  for (const Call* call : listed) found.listed.push_back(entry_of(*call));
  return found;
}

}  // namespace

CallsUnderWay::Counts& CallsUnderWay::Counts::operator+=(const Counts& more) {
  return *this = {calls + more.calls, silent + more.silent, receiving + more.receiving, waiting + more.waiting,
                  std::max(longest_silence, more.longest_silence)};
}

Task<CallsUnderWay> calls_under_way(std::span<const std::shared_ptr<Mailbox>> workers, CallFilter filter,
                                    std::size_t at_most) {
  std::vector<Promise<CallsUnderWay>> answers;
  for (const auto& worker : workers)
    worker->post(
        [answer = answers.emplace_back(), filter, at_most] { answer.set(calls_of_this_worker(filter, at_most)); });
  CallsUnderWay all;
  const TimePoint limit = now() + longest_wait_for_workers;
  for (const auto& answer : answers) {
    auto some = co_await within(limit, answer.result());
    all.is_complete = all.is_complete && some;
    if (!some) continue;
    all.matching += some->matching;
    std::ranges::move(some->listed, std::back_inserter(all.listed));
    for (const auto& [name, counts] : some->by_route_and_model) all.by_route_and_model[name] += counts;
  }
  std::ranges::sort(all.listed, std::greater{},
                    [](const CallsUnderWay::Entry& entry) { return rank_of(entry.silence, entry.trace.began); });
  all.listed.resize(std::min(all.listed.size(), at_most));
  co_return std::move(all);
}

}  // namespace backstop
