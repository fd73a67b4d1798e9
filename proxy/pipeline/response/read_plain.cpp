#include "proxy/pipeline/response/read_plain.hpp"

#include "policies/dialects/plain_answer.hpp"
#include "policies/streams/generic_stream.hpp"
#include "policies/streams/stream_grammar.hpp"
#include "proxy/pipeline/failure_text.hpp"
#include "proxy/pipeline/response/gunzip.hpp"
#include "proxy/pipeline/response/hold_stream.hpp"
#include "proxy/pipeline/response/judge_answer.hpp"
#include "proxy/pipeline/response/read_ahead.hpp"
#include "proxy/pipeline/response/timed_body.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

/// Reading more than this at once would hold up a worker.
constexpr std::size_t read_per_turn = 256 * kib;

/// Whether the start of a body that was taken for a plain answer shows it to be a stream.
bool is_mislabelled_stream(const Call& call, const Response& response, std::string_view start) {
  if (response.status >= 300 || encoding_of(response.headers) != Encoding::identity) return false;
  const BodyStart begun = start_of(start);
  if (begun == BodyStart::other) return !response.has_media_type("application/json");
  const StreamGrammar* grammar = call.operation().stream;
  const bool has_more_lines = grammar != nullptr && grammar->is_by_lines() && JsonView(start)["done"].raw() == "false";
  return begun == BodyStart::events || has_more_lines;
}

/// Where only the connection's end delimits a body, a cut shows in nothing else.
bool is_unfinished_json(const Response& response) {
  const JsonView json(response.body);
  return response.ends_with_connection && (json.is_object() || json.is_array()) && json.raw().empty();
}

/// An error's status and hint stand though its body is lost.
void replace_cut_error(const Call& call, Response& response, Cause cause) {
  response.set_error(
      call.dialect().error_body({response.status, name_of(cause), "Backstop: " + describe(cause, call)}));
}

Task<AnswerSummary> summarize_in_turns(const Call& call, const Response& response) {
  const auto reader = decoding(encoding_of(response.headers), plain_answer_reader(call.dialect()));
  for (std::size_t at = 0; at < response.body.size(); at += read_per_turn) {
    if (at > 0) co_await sleep_for(0s);
    reader->add(std::string_view(response.body).substr(at, read_per_turn));
  }
  co_return reader->summary();
}

/// It is too late to retry a failure, but an abort still makes the client raise.
void judge_live_answer(Call& call, Response& response, bool is_inference) {
  if (is_inference) {
    judge_at_end(call, response, plain_answer_reader(call.dialect()),
                 call.repeatable() ? Progress::cut : Progress::spoiled);
  } else if (response.ends_with_connection) {
    judge_at_end(call, response, std::make_unique<GenericStream>(GenericStream::Json::one_document, false),
                 Progress::spoiled);
  }
}

}  // namespace

Task<std::optional<Failure>> read_plain(Call& call, Response& response, TimePoint first_token) {
  const bool is_error = response.status >= 400;
  if (response.stream) {
    response.stream = std::make_unique<TimedBody>(std::move(response.stream), call, TimedBody::Filler::blanks);
    call.enter(Stage::rest_of_response);
    const TimePoint go_live =
        is_error ? never : end_of_hold(Held::plain_answer, call.policy().timeouts, call.caller.timer(), now());
    bool is_stream = false;
    auto gathering = gather(response, go_live, [&](std::string_view start) {
      is_stream = is_mislabelled_stream(call, response, start);
      return is_stream;
    });
    Progress progress = co_await gathering;
    if (is_stream) co_return co_await hold_stream(call, response, true, first_token);
    if (progress.flow == Progress::end && is_unfinished_json(response)) progress = {Progress::cut, Cause::dropped};
    if (progress.flow == Progress::cut) {
      if (!is_error || progress.cause == Cause::deadline) co_return broken_off(progress.cause, call);
      replace_cut_error(call, response, progress.cause);
    }
  }
  if (is_error) response.verdict = judge_error(call, response);
  const bool is_inference = response.status == 200 && call.operation().is_inference();
  if (response.stream) judge_live_answer(call, response, is_inference);
  if (response.stream || !is_inference) co_return std::nullopt;

  AnswerSummary summary;
  if (response.body.size() <= read_per_turn && encoding_of(response.headers) == Encoding::identity) {
    summary = summarize_answer(response.body, call.dialect());
  } else {
    summary = co_await summarize_in_turns(call, response);
  }
  if (!summary.usage)
    summary.usage = usage_in_headers([&](std::string_view name) { return response.headers.get(name); });
  note_summary(call, response.attempt, summary);
  response.usage = summary.usage;
  response.stop_reason = printable(summary.stop_reason, Trace::longest_stop_reason);
  if (summary.error) fail_answer(call, response, std::move(*summary.error));
  co_return std::nullopt;
}

}  // namespace backstop
