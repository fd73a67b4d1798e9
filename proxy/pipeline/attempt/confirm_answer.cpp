#include "proxy/pipeline/attempt/confirm_answer.hpp"

#include <fmt/core.h>

#include "policies/dialects/plain_answer.hpp"
#include "policies/text/strings.hpp"
#include "proxy/pipeline/attempt/event_body.hpp"
#include "proxy/pipeline/attempt/gunzip.hpp"
#include "proxy/pipeline/attempt/judge_answer.hpp"
#include "proxy/pipeline/attempt/read_ahead.hpp"
#include "proxy/pipeline/failure_text.hpp"

namespace backstop {
namespace {

constexpr std::size_t largest_preamble = 1 * mib;

bool has_media_type(const Response& response, std::string_view type) {
  return iequals(trim(before(response.headers.get("content-type"), ';')), type);
}

void judge_success(Call& call, Response& response) {
  std::string buffer;
  const auto body = legible_body(response, buffer);
  const bool unreadable = response.stream || (body.empty() && !response.body.empty());
  if (unreadable || (body.empty() && !has_media_type(response, "application/json"))) return;
  AnswerSummary summary = summarize_answer(body, call.dialect());
  call.trace.stop_reason = response.stop_reason = printable(summary.stop_reason, Trace::longest_stop_reason);
  if (summary.error) fail_answer(call, response, std::move(*summary.error));
}

Failure broken_off(Cause cause, const Call& call) { return {cause, true, describe(cause, call)}; }

/// Where only the connection's end delimits a body, a cut shows in nothing else.
bool is_unfinished_json(const Response& response) {
  const JsonView json(response.body);
  return response.ends_with_connection && (json.is_object() || json.is_array()) && json.raw().empty();
}

/// An error's status and hint stand though its body is lost.
void replace_cut_error(const Call& call, Response& response, Cause cause) {
  response.stream.reset();
  response.body = call.dialect().error_body({response.status, name_of(cause), "Backstop: " + describe(cause, call)});
  response.headers.remove("content-encoding");
  response.headers.set("Content-Type", "application/json");
}

Task<Outcome> read_plain(Call& call, Response response) {
  if (response.stream) {
    response.stream = std::make_unique<TimedBody>(std::move(response.stream), call);
    Progress progress = co_await gather(response);
    if (progress.flow == Progress::end && is_unfinished_json(response)) progress = {Progress::cut, Cause::dropped};
    if (progress.flow == Progress::cut) {
      if (response.status < 400 || progress.cause == Cause::deadline) co_return broken_off(progress.cause, call);
      replace_cut_error(call, response, progress.cause);
    }
  }
  if (response.status >= 400) {
    response.verdict = judge_error(call, response);
  } else if (response.status == 200 && call.operation().inference) {
    judge_success(call, response);
  }
  co_return std::move(response);
}

/// Wraps the stream in its timeouts, and in an inspector where we know its grammar.
const StreamInspector* watch(Call& call, Response& response, bool inspect) {
  if (!inspect) {
    response.stream = std::make_unique<TimedBody>(std::move(response.stream), call);
    return nullptr;
  }
  if (encoding_of(response.headers) == Encoding::gzip) {
    response.stream = gunzipped(std::move(response.stream));
    response.headers.remove("content-encoding");
  }
  auto events = std::make_unique<EventBody>(std::move(response.stream), call);
  const StreamInspector* inspector = &events->inspector();
  response.stream = std::move(events);
  response.stream_length.reset();  // an error event may have to be added
  response.inspected = true;
  return inspector;
}

Task<Outcome> hold_stream(Call& call, Response response, bool inspect, TimePoint first_token) {
  const StreamInspector* inspector = watch(call, response, inspect);
  const TimePoint go_live = end_of_hold(call.policy().timeouts, call.timeouts(), call.arrival, now());
  std::string held;
  Progress progress;
  const auto has_content = [&] { return inspector == nullptr ? !held.empty() : inspector->has_content(); };

  // Details may follow a vague error, and a fumbled answer may have to be handed over whole.
  const auto failed = [&] { return inspector != nullptr && inspector->failed_before_content(); };
  const auto must_hold = [&] {
    return failed() ? inspector->error()->form >= InnerError::Form::vague : !has_content();
  };
  while (progress.goes_on() && must_hold() && held.size() < largest_preamble) {
    auto reading = response.stream->read(held);
    const bool done = co_await done_by(reading, std::min(go_live, first_token));
    if (!done && !failed() && first_token <= go_live) co_return broken_off(Cause::first_token_timeout, call);
    if (!done) break;
    progress = reading.result();
  }

  std::optional<InnerError> error = failed() ? inspector->error() : std::nullopt;
  if (!error && progress.flow == Progress::cut && !has_content()) co_return broken_off(progress.cause, call);
  if (!error && has_content()) call.trace.first_content = call.elapsed();
  put_back(response, std::move(held), progress);
  if (error) fail_answer(call, response, std::move(*error));
  co_return std::move(response);
}

}  // namespace

Task<Outcome> confirm_answer(Call& call, Response response, std::optional<TimePoint> first_token) {
  if (response.status == 101) return ready<Outcome>(std::move(response));
  const bool is_json = has_media_type(response, "application/json");
  const bool has_events = has_media_type(response, "text/event-stream");
  const bool inspect = response.status == 200 && call.operation().stream != nullptr &&
                       (call.operation().inference ? !is_json : has_events) &&
                       encoding_of(response.headers) != Encoding::other;
  if (inspect && !response.stream) return ready<Outcome>(broken_off(Cause::dropped, call));
  if (!response.stream || response.status >= 400 || (is_json && !call.operation().always_streams)) {
    return read_plain(call, std::move(response));
  }
  const auto& patience = call.policy().timeouts.first_token;
  return hold_stream(call, std::move(response), inspect, first_token.value_or(patience ? now() + *patience : never));
}

}  // namespace backstop
