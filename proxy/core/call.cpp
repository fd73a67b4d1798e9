#include "proxy/core/call.hpp"

#include <fmt/format.h>

#include "policies/dialects/model_name.hpp"
#include "policies/retry/fallback.hpp"
#include "policies/retry/side_effects.hpp"
#include "policies/text/strings.hpp"
#include "proxy/core/survey.hpp"

namespace backstop {
namespace {

constexpr std::size_t longest_model_name = 256;
constexpr std::size_t most_waits_noted = 200;
constexpr std::size_t largest_unsurveyed = 512 * kib;
constexpr std::size_t memory_of_a_call = 16 * kib;

thread_local UnlinkingList<Call> calls_of_this_thread;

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
  observer_.call_ended(*this);
}

const UnlinkingList<Call>& Call::under_way() { return calls_of_this_thread; }

void Call::note_content() {
  if (!std::exchange(history.shows_content, true)) trace.first_content = elapsed();
}

void Call::inspect_json(const std::function<void(JsonView)>& inspector) const {
  if (operation().is_inference() && request.body)
    request.body->inspect([&](std::string_view text) { inspector(JsonView(without_byte_order_mark(text))); });
}

bool Call::take_memory() {
  // The head is copied for the attempt, and again as it is written.
  return lease_.cover(memory_of_a_call + 3 * (request.target.size() + request.headers.written_size_bound()),
                      Need::waiting_call);
}

bool Call::needs_survey() const { return request.body && request.body->size() > largest_unsurveyed && reads_body(); }

Task<> Call::survey_body() {
  const MemoryLease slices(128 * kib);
  surveyed_ = std::make_unique<RequestFacts>(co_await survey(*request.body));
}

bool Call::repeatable() {
  const auto body_can_act = [this] {
    // We cannot see into a compressed request, so it may hold anything.
    const auto encoding = request.headers.get("content-encoding");
    if (request.body && !encoding.empty() && !iequals(encoding, "identity")) return true;
    if (surveyed_) return surveyed_->can_act;
    bool acts = false;
    inspect_json([&](JsonView body) { acts = can_act(body); });
    return acts;
  };
  if (!repeatable_) repeatable_ = is_repeatable(policy(), request.method, operation(), body_can_act);
  return *repeatable_;
}

bool Call::may_fall_back() {
  if (route().upstreams.size() == 1 || !repeatable() || request.headers.find("anthropic-user-profile-id")) return false;
  bool may = request.wants_websocket ||
             any_account_serves(dialect(), operation(), request.method, before(request.target, '?'));
  if (surveyed_ && operation().is_inference()) return may && !surveyed_->names_stored_object;
  if (may && operation().is_inference() && request.body) {
    request.body->inspect([&](std::string_view body) { may = !names_stored_object(body); });
  }
  return may;
}

std::vector<bool> Call::open_upstreams() {
  const bool may_move = may_fall_back();
  std::vector<bool> open;
  for (const Upstream& each : route().upstreams) {
    open.push_back(!each.fallback || (may_move && serves_work(each, dialect(), operation(), request.method,
                                                              before(request.target, '?'))));
  }
  return open;
}

const std::string& Call::model() {
  if (std::exchange(knows_model_, true)) return trace.model;
  const auto take = [this](std::string_view name) { trace.model = printable(name, longest_model_name); };
  take(dialect().model_in_path(before(request.target, '?')));
  if (!trace.model.empty() || !operation().is_inference()) return trace.model;
  if (surveyed_) {
    take(surveyed_->model);
  } else if (request.body) {
    request.body->inspect([&](std::string_view body) { take(model_in_body(body)); });
  }
  return trace.model;
}

std::shared_ptr<const Payload> Call::body_for(const Upstream& upstream) const {
  if (!request.body || upstream.model.empty()) return request.body;
  TextPlace place = surveyed_ ? surveyed_->model_place : TextPlace{};
  if (!surveyed_) {
    request.body->inspect([&](std::string_view body) {
      if (const auto name = model_in_body(body); !name.empty())
        place = {static_cast<std::size_t>(name.data() - body.data()), name.size()};
    });
  }
  // A fallback's model has no character that needs an escape.
  return place.length == 0 ? request.body : Payload::edited(request.body, {{place, upstream.model}});
}

bool Call::asks_for_stream() {
  bool asks = operation().always_streams || (surveyed_ && surveyed_->asks_for_stream);
  if (!asks && !surveyed_) inspect_json([&](JsonView body) { asks = body["stream"].raw() == "true"; });
  return asks;
}

std::size_t Call::choices() const {
  if (surveyed_) return surveyed_->choices;
  std::size_t count = 1;
  if (!operation().is_inference() || !request.body || operation().stream->choices_marks.empty()) return count;
  request.body->inspect([&](std::string_view body) {
    const auto is_there = [body](std::string_view mark) { return contains_three(body, mark); };
    if (std::ranges::any_of(operation().stream->choices_marks, is_there))
      count = choices_asked_for(JsonView(without_byte_order_mark(body)));
  });
  return count;
}

bool Call::reads_body() const { return operation().is_inference() || operation().stream != nullptr; }

bool Call::may_pace_upload() const { return !reads_body() && !caller.timer().restarts_on_102; }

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
  past.has_waited = true;
  past.has_waited_for_429 |= reason == WaitReason::cooldown || reason == WaitReason::hint;
  if (reason == WaitReason::outage || reason == WaitReason::rate_limited) past.held += now() - began_;

  wait_.length = call_.elapsed() - wait_.start;
  if (call_.trace.waits.size() < most_waits_noted) call_.trace.waits.push_back(wait_);
  call_.trace.wait.reset();
}

}  // namespace backstop
