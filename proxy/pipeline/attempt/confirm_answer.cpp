#include "proxy/pipeline/attempt/confirm_answer.hpp"

#include <fmt/core.h>

#include "policies/text/strings.hpp"
#include "proxy/pipeline/attempt/event_body.hpp"
#include "proxy/pipeline/attempt/gunzip.hpp"
#include "proxy/pipeline/attempt/read_ahead.hpp"
#include "proxy/pipeline/failure_text.hpp"

namespace backstop {
namespace {

constexpr std::size_t largest_preamble = 1 * mib;

bool has_media_type(const Response& response, std::string_view type) {
  return iequals(trim(before(response.headers.get("content-type"), ';')), type);
}

Verdict judge_error(const Response& response, const Call& call) {
  const Headers& headers = response.headers;
  std::string buffer;
  const ErrorAnswer answer{response.status,
                           legible_body(response, buffer),
                           {headers.get("retry-after-ms"), headers.get("retry-after"), headers.get("date")},
                           headers.get("x-should-retry"),
                           &call.dialect() != &generic_dialect()};
  return judge(answer, call.policy(), Loop::current().wall_now());
}

void note_stop_reason(Call& call, Response& response) {
  std::string buffer;
  const auto reason = call.dialect().stop_reason(JsonView(legible_body(response, buffer)));
  call.trace.stop_reason = response.stop_reason = printable(reason, Trace::longest_stop_reason);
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
    response.verdict = judge_error(response, call);
  } else if (call.operation().inference) {
    note_stop_reason(call, response);
  }
  co_return std::move(response);
}

/// Turns an error that came inside a 200 into the answer that it should have been.
Response as_error_answer(Response response, StreamError error, Call& call) {
  response.stream.reset();
  response.reason.clear();
  response.inspected = false;
  response.status = error.status == 529 && !error.names_overload && !call.repeatable() ? 503 : error.status;

  response.headers.set("Content-Type", "application/json");
  response.body = std::move(error.body);
  response.verdict = judge_error(response, call);
  return response;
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

  while (progress.goes_on() && !has_content() && held.size() < largest_preamble) {
    auto reading = response.stream->read(held);
    const bool done = co_await done_by(reading, std::min(go_live, first_token));
    if (!done && first_token <= go_live) co_return broken_off(Cause::first_token_timeout, call);
    if (!done) break;
    progress = reading.result();
    if (inspector != nullptr && inspector->failed_before_content()) {
      StreamError error = *inspector->error();
      co_return as_error_answer(std::move(response), std::move(error), call);
    }
  }
  if (progress.flow == Progress::cut && !has_content()) co_return broken_off(progress.cause, call);
  if (has_content()) call.trace.first_content = call.elapsed();
  put_back(response, std::move(held), progress);
  co_return std::move(response);
}

}  // namespace

Task<Outcome> confirm_answer(Call& call, Response response, std::optional<TimePoint> first_token) {
  if (response.status == 101) return ready<Outcome>(std::move(response));
  const bool inspect = response.status == 200 && call.operation().stream != nullptr &&
                       has_media_type(response, "text/event-stream") &&
                       encoding_of(response.headers) != Encoding::other;
  if (inspect && !response.stream) return ready<Outcome>(broken_off(Cause::dropped, call));
  if (!response.stream || response.status >= 400 ||
      (has_media_type(response, "application/json") && !call.operation().always_streams)) {
    return read_plain(call, std::move(response));
  }
  const auto& patience = call.policy().timeouts.first_token;
  return hold_stream(call, std::move(response), inspect, first_token.value_or(patience ? now() + *patience : never));
}

}  // namespace backstop
