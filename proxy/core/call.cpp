#include "proxy/core/call.hpp"

#include <fmt/format.h>

#include "text/strings.hpp"

namespace backstop {
namespace {

constexpr std::size_t most_waits_noted = 200;
constexpr std::size_t memory_of_a_call = 16 * kib;

thread_local UnlinkingList<Call> calls_of_this_thread;

/// Whether its last attempt has shown nothing, or nothing for as long as its client could be expected to wait.
bool is_hanging(const Call& call) {
  if (call.trace.attempts.empty() || !call.has_whole_body()) return false;
  const AttemptRecord::State state = call.trace.attempts.back().state;
  if (state != AttemptRecord::State::cancelled && state != AttemptRecord::State::streaming) return false;
  if (state == AttemptRecord::State::cancelled && !call.history.shows_content) return true;
  const Duration patience = std::min(suspicious_silence, scaled(call.timeouts().sdk_patience().value_or(1h), 0.9));
  return call.reads_upstream && (!call.history.shows_content || now() - call.last_heard >= patience);
}

}  // namespace

Call::Call(Request incoming, Admission admitted, Observer& observer)
    : admission(std::move(admitted)), request(std::move(incoming)), observer_(observer) {
  trace.id = fmt::format("{:015x}", id_);
  trace.began = Loop::current().wall_now();
  trace.method = printable(request.method, 16);
  if (admission.route) trace.route = route().name;
  trace.path = admission.path;
  trace.timeouts = timeouts();
  trace.unit_warning = admission.unit_warning;
  if (const auto parent = request.headers.find("traceparent"); parent && parse_traceparent(*parent))
    trace.traceparent = printable(*parent, 64);
  calls_of_this_thread.push_back(*this);
  observer_.call_began(*this);
}

Call::~Call() {
  trace.length = elapsed();
  trace.was_hanging = trace.was_abandoned() && is_hanging(*this);
  observer_.call_ended(*this);
}

const UnlinkingList<Call>& Call::under_way() { return calls_of_this_thread; }

void Call::readmit(Admission admitted) {
  admission = std::move(admitted);
  trace.timeouts = timeouts();
  trace.unit_warning = admission.unit_warning;
  caller.set_timeout(timeouts().sdk_patience());
}

const std::string& Call::model_at(const Target& target) {
  if (target.model.empty() && target.models.empty()) return facts.model();
  return mapped_model_ = backstop::model_at(target, errand()).value_or("");
}

TimePoint Call::latest_start(Duration patience) const {
  // A call that left any later would have no time for its answer.
  const auto before_end = [](TimePoint end, Duration timeout) { return end - std::min<Duration>(timeout / 5, 30s); };
  const ClientTimer& timer = caller.timer();
  return std::min({now() + patience - time_held(), before_end(deadline(), timeouts().total),
                   before_end(timer.fires_at(), timer.timeout.value_or(0s))});
}

void Call::note_content() {
  if (!std::exchange(history.shows_content, true)) trace.first_content = elapsed();
}

bool Call::take_memory() {
  // The head is copied for the attempt, and again as it is written.
  return lease_.cover(memory_of_a_call + 3 * (request.target.size() + request.headers.written_size_bound()),
                      Need::waiting_call);
}

void Call::release_request() {
  const Request released = std::move(request);  // assigning an empty one would keep the buffers
  request = {};
}

Task<> Call::wait(Duration length, WaitReason reason) {
  const Waiting waiting(*this, reason);
  co_await sleep_for(length);
}

void Call::enter(Stage stage) {
  trace.stage = stage;
  trace.stage_start = elapsed();
  observer_.call_moved_on(*this);
}

Call::Waiting::Waiting(Call& call, WaitReason reason)
    : call_(call), wait_{call.elapsed(), {}, reason, call.trace.attempts.size()} {
  call.history.is_waiting = true;
  Trace& story = call.trace;
  const bool prolongs_last = !story.waits.empty() && story.waits.back().reason == reason &&
                             story.waits.back().attempts_before == wait_.attempts_before;
  if (prolongs_last) {
    wait_.start = story.waits.back().start;
    story.waits.pop_back();
  }
  story.wait = wait_;
  if (!prolongs_last) call.observer_.call_moved_on(call);
}

Call::Waiting::~Waiting() {
  History& past = call_.history;
  const WaitReason reason = wait_.reason;
  past.is_waiting = false;
  past.has_waited = true;
  past.has_waited_for_429 |= reason == WaitReason::cooldown || reason == WaitReason::hint;
  if (reason == WaitReason::outage || reason == WaitReason::rate_limited || reason == WaitReason::cooldown ||
      reason == WaitReason::spend_limit)
    past.held += now() - began_;

  wait_.length = call_.elapsed() - wait_.start;
  std::vector<WaitRecord>& waits = call_.trace.waits;
  // A gate's pause for the same hint has a jitter of its own.
  const bool is_jitter = reason == WaitReason::cooldown && !waits.empty() && waits.back().reason == WaitReason::hint &&
                         waits.back().attempts_before == wait_.attempts_before &&
                         wait_.length < waits.back().length / 10;
  if (is_jitter) waits.back().length += wait_.length;
  if (!is_jitter && waits.size() < most_waits_noted) waits.push_back(wait_);
  call_.trace.wait.reset();
}

}  // namespace backstop
