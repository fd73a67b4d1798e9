#include "proxy/pipeline/attempt/judge_answer.hpp"

#include "proxy/pipeline/attempt/gunzip.hpp"

namespace backstop {
namespace {

Verdict judge_with(const Call& call, int status, const Headers& headers, std::string_view body) {
  const ErrorAnswer answer{status,
                           body,
                           {headers.get("retry-after-ms"), headers.get("retry-after"), headers.get("date")},
                           headers.get("x-should-retry"),
                           &call.dialect() != &generic_dialect()};
  return judge(answer, call.policy(), Loop::current().wall_now());
}

}  // namespace

Verdict judge_error(const Call& call, const Response& response) {
  std::string buffer;
  return judge_with(call, response.status, response.headers, legible_body(response, buffer));
}

Verdict judge_inner_error(const Call& call, const Headers& headers, const InnerError& error) {
  if (error.form != InnerError::Form::fumbled) return judge_with(call, 200, headers, error.body);
  return {.kind = Verdict::Kind::in_doubt, .fault = Fault::fumbled, .status = 200, .may_have_acted = true};
}

void note_late_error(Call& call, std::size_t attempt, const InnerError& error) {
  Verdict verdict = judge_inner_error(call, {}, error);
  call.trace.cut_means = verdict.fault;
  call.trace.attempts[attempt].error_code = std::move(verdict.code);
}

void fail_answer(Call& call, Response& response, InnerError error) {
  response.verdict = judge_inner_error(call, response.headers, error);
  // An error status would make many a client send a side effect again.
  if (error.form == InnerError::Form::fumbled || !call.repeatable()) return;

  response.status = response.verdict.status;
  response.reason.clear();
  response.stream.reset();
  response.inspected = false;
  response.body = std::move(error.body);
  response.headers.remove("content-encoding");
  response.headers.set("Content-Type", "application/json");
  if (!response.verdict.hint || response.verdict.hint_in_body) {
    for (const auto* name : {"retry-after", "retry-after-ms"}) response.headers.remove(name);
  }
}

}  // namespace backstop
