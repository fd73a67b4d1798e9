#include "proxy/pipeline/response/hold_stream.hpp"

#include "policies/streams/generic_stream.hpp"
#include "proxy/pipeline/failure_text.hpp"
#include "proxy/pipeline/response/event_body.hpp"
#include "proxy/pipeline/response/gunzip.hpp"
#include "proxy/pipeline/response/judge_answer.hpp"
#include "proxy/pipeline/response/read_ahead.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

constexpr std::size_t largest_preamble = 1 * mib;

/// Has a stream of text checked for an early end. A download is a file as it is, cut or not.
void watch_generic(Call& call, Response& response) {
  using Json = GenericStream::Json;
  const auto label = response.headers.get("content-type");
  const bool is_made_now = call.request.method == "POST" && !response.stream_length;
  const bool has_lines = is_made_now && mentions(label, {"ndjson", "jsonl", "stream+json"});
  const bool is_json = response.has_media_type("application/json");
  const bool is_text = is_json || has_lines || response.has_media_type("text/event-stream") ||
                       (is_made_now && (label.empty() || response.has_media_type("text/plain")));
  if (!is_text || response.status == 206) return;
  const Json json = is_json ? Json::one_document : has_lines ? Json::lines : Json::unknown;
  judge_at_end(call, response, std::make_unique<GenericStream>(json, call.operation().is_inference()),
               Progress::spoiled);
}

/// Wraps the stream in its timeouts, and in an inspector where we know its grammar.
const StreamInspector* watch(Call& call, Response& response, bool may_have_events) {
  const Encoding encoding = encoding_of(response.headers);
  if (!may_have_events || response.status != 200 || call.operation().stream == nullptr || encoding == Encoding::other) {
    response.stream = std::make_unique<TimedBody>(std::move(response.stream), call);
    watch_generic(call, response);
    return nullptr;
  }
  if (encoding == Encoding::gzip) gunzip(response);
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

bool owes_an_answer(const Call& call, const Response& response) {
  const Operation& operation = call.operation();
  const bool has_events = response.has_media_type("text/event-stream");
  if (response.status != 200) return false;
  return operation.is_inference() ? has_events || !operation.may_give_media : has_events && operation.stream != nullptr;
}

Task<std::optional<Failure>> hold_stream(Call& call, Response& response, bool may_have_events, TimePoint first_token) {
  const bool to_its_end = call.policy().delivery == Delivery::whole && call.repeatable();
  const TimePoint go_live =
      end_of_hold(to_its_end ? Held::whole_stream : Held::preamble, call.policy().timeouts, call.caller.timer(), now());
  HeldStream held{watch(call, response, may_have_events), to_its_end};

  call.enter(Stage::first_content);
  Progress progress;

  while (progress.goes_on() && held.wants_more() && held.bytes.may_reach(held.bytes.text.size())) {
    const bool had_content = held.has_content();
    const TimePoint content_due = had_content || held.error() != nullptr ? never : first_token;
    auto reading = response.stream->read(held.bytes.text);
    const bool done = co_await done_by(reading, std::min(go_live, content_due));
    if (!done && content_due <= go_live) co_return broken_off(Cause::first_token_timeout, call);
    if (!done) break;
    progress = reading.result();
    if (had_content || !held.has_content()) continue;
    call.note_content();
    if (to_its_end) call.enter(Stage::rest_of_response);
  }

  auto error = held.error() == nullptr ? std::nullopt : std::optional{*held.error()};
  if (!error && progress.flow == Progress::cut && (to_its_end || !held.has_content()))
    co_return broken_off(progress.cause, call);
  if (progress.flow == Progress::end && trim(held.bytes.text).empty() && owes_an_answer(call, response))
    co_return broken_off(Cause::dropped, call);
  // Whole, a generic stream that has failed would pass for a success. As a stream it ends spoiled again.
  if (held.inspector == nullptr && progress.flow == Progress::spoiled) progress = {};
  put_back(response, std::move(held.bytes), progress);
  if (error) fail_answer(call, response, std::move(*error));
  co_return std::nullopt;
}

}  // namespace backstop
