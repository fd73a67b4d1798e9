#include "proxy/pipeline/attempt/hold_stream.hpp"

#include "proxy/pipeline/attempt/event_body.hpp"
#include "proxy/pipeline/attempt/gunzip.hpp"
#include "proxy/pipeline/attempt/judge_answer.hpp"
#include "proxy/pipeline/attempt/read_ahead.hpp"
#include "proxy/pipeline/failure_text.hpp"
#include "proxy/pipeline/usage_tap.hpp"

namespace backstop {
namespace {

constexpr std::size_t largest_preamble = 1 * mib;

/// Wraps the stream in its timeouts, and in an inspector where we know its grammar.
const StreamInspector* watch(Call& call, Response& response, bool inspect) {
  if (!inspect) {
    response.stream = std::make_unique<TimedBody>(std::move(response.stream), call);
    const bool is_text = response.has_media_type("text/event-stream") || response.has_media_type("application/json");
    if (call.operation().is_inference() && is_text) tap_attempt(call, response);
    return nullptr;
  }
  if (encoding_of(response.headers) == Encoding::gzip) {
    response.stream = gunzipped(std::move(response.stream));
    response.headers.remove("content-encoding");
  }
  auto events = std::make_unique<EventBody>(std::move(response.stream), call, response.attempt);
  const StreamInspector* inspector = &events->inspector();
  response.stream = std::move(events);
  response.stream_length.reset();  // an error event may have to be added
  response.inspected = true;
  return inspector;
}

/// What has been read of a stream that its client has not seen.
struct HeldStream {
  const StreamInspector* inspector;  // null for a generic one
  bool to_its_end;
  HeldBytes bytes;

  bool has_content() const { return inspector == nullptr ? !bytes.text.empty() : inspector->has_content(); }

  /// The vendor's error, if it came in time to fail the attempt.
  const InnerError* error() const {
    const bool failed =
        inspector != nullptr && inspector->error() && (to_its_end || inspector->failed_before_content());
    return failed ? &*inspector->error() : nullptr;
  }

  bool wants_more() const {
    if (bytes.text.size() >= (to_its_end ? largest_held : largest_preamble)) return false;
    if (error() == nullptr) return to_its_end || !has_content();
    // Details may follow a vague error, and a fumbled answer may have to be handed over whole.
    return error()->form == InnerError::Form::vague || error()->form == InnerError::Form::fumbled;
  }
};

}  // namespace

Task<std::optional<Failure>> hold_stream(Call& call, Response& response, bool inspect, TimePoint first_token) {
  const bool to_its_end = call.policy().delivery == Delivery::whole && call.repeatable();
  const TimePoint go_live =
      end_of_hold(to_its_end ? Held::whole_stream : Held::preamble, call.policy().timeouts, call.caller.timer(), now());
  HeldStream held{watch(call, response, inspect), to_its_end};

  call.enter(Stage::first_content);
  Progress progress;

  while (progress.goes_on() && held.wants_more() && held.bytes.may_reach(held.bytes.text.size())) {
    const TimePoint content_due = held.has_content() || held.error() != nullptr ? never : first_token;
    auto reading = response.stream->read(held.bytes.text);
    const bool done = co_await done_by(reading, std::min(go_live, content_due));
    if (!done && content_due <= go_live) co_return broken_off(Cause::first_token_timeout, call);
    if (!done) break;
    progress = reading.result();
    if (!held.has_content()) continue;
    if (!call.shows_content()) call.trace.first_content = call.elapsed();
    if (to_its_end && call.trace.stage != Stage::rest_of_response) call.enter(Stage::rest_of_response);
  }

  auto error = held.error() == nullptr ? std::nullopt : std::optional{*held.error()};
  if (!error && progress.flow == Progress::cut && (to_its_end || !held.has_content()))
    co_return broken_off(progress.cause, call);
  // Whole, a generic stream that has failed would pass for a success. As a stream it ends spoiled again.
  if (held.inspector == nullptr && progress.flow == Progress::spoiled) progress = {};
  put_back(response, std::move(held.bytes), progress);
  if (error) fail_answer(call, response, std::move(*error));
  co_return std::nullopt;
}

}  // namespace backstop
