#include "proxy/pipeline/attempt/read_plain.hpp"

#include "policies/dialects/plain_answer.hpp"
#include "policies/text/strings.hpp"
#include "proxy/pipeline/attempt/gunzip.hpp"
#include "proxy/pipeline/attempt/judge_answer.hpp"
#include "proxy/pipeline/attempt/read_ahead.hpp"
#include "proxy/pipeline/attempt/timed_body.hpp"
#include "proxy/pipeline/failure_text.hpp"
#include "proxy/pipeline/usage_tap.hpp"

namespace backstop {
namespace {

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

/// Notes a whole answer's stop reason, and gives its error if it holds one.
std::optional<InnerError> read_summary(Call& call, Response& response) {
  std::string buffer;
  const auto body = legible_body(response, buffer);
  const bool unreadable = response.stream || (body.empty() && !response.body.empty());
  if (unreadable || !response.has_media_type("application/json")) return std::nullopt;
  AnswerSummary summary = summarize_answer(body, call.dialect());
  call.trace.stop_reason = response.stop_reason = printable(summary.stop_reason, Trace::longest_stop_reason);
  call.trace.attempts[response.attempt].usage = summary.usage;
  return std::move(summary.error);
}

/// Keeps a copy of what it relays. It is too late to retry a failure, but an abort still makes the client raise.
class LivePlainBody final : public Body {
 public:
  LivePlainBody(Call& call, Response& response)
      : call_(call),
        inner_(std::move(response.stream)),
        copy_(static_cast<const ResponseHead&>(response)),
        repeatable_(call.repeatable()) {}

  Task<Progress> read(std::string& out) override {
    if (!last_.goes_on()) co_return last_;
    const std::size_t before = out.size();
    last_ = co_await inner_->read(out);
    if (copy_) {
      copy_->body.append(out, before);
      if (copy_->body.size() > largest_held || !copy_->lease.cover(copy_->body.size(), Need::optional)) copy_.reset();
    }
    if (copy_ && (last_.flow == Progress::end || last_.flow == Progress::spoiled)) last_ = ending();
    if (!last_.goes_on()) copy_.reset();
    co_return last_;
  }

 private:
  Progress ending() {
    if (is_unfinished_json(*copy_)) return {Progress::cut, Cause::dropped};
    const auto error = read_summary(call_, *copy_);
    if (!error) return {Progress::end};
    if (error->form == InnerError::Form::fumbled) return {Progress::spoiled};
    note_late_error(call_, copy_->attempt, *error);
    return {repeatable_ ? Progress::cut : Progress::spoiled, Cause::vendor_error};
  }

  Call& call_;
  std::unique_ptr<Body> inner_;
  std::optional<Response> copy_;  // until it grows too large
  bool repeatable_;

  Progress last_;
};

}  // namespace

Task<std::optional<Failure>> read_plain(Call& call, Response& response) {
  const bool is_error = response.status >= 400;
  if (response.stream) {
    response.stream = std::make_unique<TimedBody>(std::move(response.stream), call, TimedBody::Filler::blanks);
    call.enter(Stage::rest_of_response);
    const TimePoint go_live =
        is_error ? never : end_of_hold(Held::plain_answer, call.policy().timeouts, call.caller.timer(), now());
    Progress progress = co_await gather(response, go_live);
    if (progress.flow == Progress::end && is_unfinished_json(response)) progress = {Progress::cut, Cause::dropped};
    if (progress.flow == Progress::cut) {
      if (!is_error || progress.cause == Cause::deadline) co_return broken_off(progress.cause, call);
      replace_cut_error(call, response, progress.cause);
    }
  }

  if (is_error) response.verdict = judge_error(call, response);
  if (response.status != 200 || !call.operation().is_inference()) co_return std::nullopt;
  if (response.stream) tap_attempt(call, response);
  if (response.stream && response.stream_length <= largest_held) {
    response.stream = std::make_unique<LivePlainBody>(call, response);
    response.stream_length.reset();  // or its last byte would end it, whatever the verdict
  } else if (auto error = read_summary(call, response)) {
    fail_answer(call, response, std::move(*error));
  }
  co_return std::nullopt;
}

}  // namespace backstop
