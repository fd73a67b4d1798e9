#include "proxy/pipeline/response/judge_answer.hpp"

#include "proxy/pipeline/response/gunzip.hpp"
#include "proxy/pipeline/response/read_along.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

Verdict judge_with(const Call& call, int status, const Headers& headers, std::string_view body) {
  const ErrorAnswer answer{status,
                           body,
                           {headers.get("retry-after-ms"), headers.get("retry-after"), headers.get("date")},
                           headers.get("x-should-retry"),
                           &call.dialect() != &generic_dialect(),
                           headers.get(aws_error_header)};
  return judge(answer, call.policy(), Loop::current().wall_now());
}

Verdict judge_inner_error(const Call& call, const Headers& headers, const InnerError& error) {
  if (error.form != InnerError::Form::fumbled) return judge_with(call, 200, headers, error.body);
  return {.kind = Verdict::Kind::in_doubt, .fault = Fault::fumbled, .status = 200, .may_have_acted = true};
}

}  // namespace

Verdict judge_error(const Call& call, const Response& response) {
  std::string buffer;
  return judge_with(call, response.status, response.headers, legible_body(response, buffer));
}

void note_summary(Call& call, std::size_t attempt, const AnswerSummary& summary) {
  call.trace.attempts[attempt].usage = summary.usage;
  if (!summary.stop_reason.empty()) call.trace.stop_reason = printable(summary.stop_reason, Trace::longest_stop_reason);
}

Progress judge_ending(Call& call, std::size_t attempt, const AnswerSummary& summary, Progress::Flow if_failed) {
  note_summary(call, attempt, summary);
  Progress ending{.flow = Progress::end, .usage = summary.usage};
  if (summary.error && summary.error->form != InnerError::Form::fumbled) {
    Verdict verdict = judge_inner_error(call, {}, *summary.error);
    ending.flow = if_failed;
    ending.cause = Cause::vendor_error;
    ending.fault = call.trace.cut_means = verdict.fault;
    call.trace.attempts[attempt].error_code = std::move(verdict.code);
  } else if (summary.error) {
    ending.flow = Progress::spoiled;
  }
  if (summary.is_cut) ending.flow = Progress::cut;
  return ending;
}

void judge_at_end(Call& call, Response& response, std::unique_ptr<AnswerReader> reader, Progress::Flow if_failed) {
  response.stream_length.reset();
  read_along(response, std::move(reader), [&call, attempt = response.attempt, if_failed](const AnswerSummary& summary) {
    return judge_ending(call, attempt, summary, if_failed);
  });
}

void fail_answer(Call& call, Response& response, InnerError error) {
  response.verdict = judge_inner_error(call, response.headers, error);
  // An error status would make many a client send a side effect again.
  if (error.form == InnerError::Form::fumbled || !call.repeatable()) return;

  response.status = response.verdict.status;
  response.reason.clear();
  response.inspected = false;
  const bool is_for_aws_sdk = &call.dialect() == &bedrock_dialect() && call.request.path().starts_with("/model/");
  response.set_error(is_for_aws_sdk ? in_shape_of(call.dialect(), response.status, error.body) : std::move(error.body));
  if (!response.verdict.hint || response.verdict.hint_in_body) {
    for (const auto* name : {"retry-after", "retry-after-ms"}) response.headers.remove(name);
  }
}

}  // namespace backstop
