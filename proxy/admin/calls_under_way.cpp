#include "proxy/admin/calls_under_way.hpp"

#include "proxy/core/call.hpp"

namespace backstop {

namespace {

constexpr Duration longest_wait_for_workers = 1s;

/// A stream that nobody is reading waits for its client.
Stage stage_of(const Call& call) {
  const Trace& trace = call.trace;
  return trace.stage == Stage::stream && !trace.attempts.empty() && !call.reads_upstream ? Stage::client : trace.stage;
}

std::optional<Duration> silence_of(const Call& call) {
  const Trace& trace = call.trace;
  const Stage stage = stage_of(call);
  if (trace.wait || trace.attempts.empty() || stage < Stage::response || stage > Stage::stream) return std::nullopt;
  return now() - std::max(call.last_heard, call.arrival + trace.attempts.back().start);
}

CallsUnderWay calls_of_this_worker(const CallFilter& filter, std::size_t at_most) {
  CallsUnderWay found;
  for (const Call& call : Call::under_way()) {
    const Trace& trace = call.trace;
    const auto silence = silence_of(call);
    const bool is_silent = silence >= suspicious_silence;
    const bool is_receiving = !trace.wait && trace.stage >= Stage::rest_of_response && !is_silent;
    const std::string& model = trace.attempts.empty() ? trace.model : trace.model_of(trace.attempts.back());
    found.by_route_and_model[{trace.route, model}] +=
        {1, is_silent ? 1 : 0, is_receiving ? 1 : 0, trace.wait ? 1 : 0, silence.value_or(0s)};
    if (!filter.names(trace) || (filter.only_trouble && !is_silent && !trace.met_trouble())) continue;
    if (static_cast<std::size_t>(++found.matching) > at_most) continue;
    Trace& copy = found.oldest.emplace_back(CallsUnderWay::Entry{trace, silence}).trace;
    copy.length = call.elapsed();
    copy.stage = stage_of(call);
  }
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
    std::ranges::move(some->oldest, std::back_inserter(all.oldest));
    for (const auto& [name, counts] : some->by_route_and_model) all.by_route_and_model[name] += counts;
  }
  std::ranges::sort(all.oldest, {}, [](const CallsUnderWay::Entry& entry) { return entry.trace.began; });
  all.oldest.resize(std::min(all.oldest.size(), at_most));
  co_return std::move(all);
}

}  // namespace backstop
