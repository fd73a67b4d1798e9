#include "proxy/pipeline/usage_tap.hpp"

#include "proxy/pipeline/attempt/gunzip.hpp"
#include "proxy/pipeline/attempt/judge_answer.hpp"

namespace backstop {

namespace {

using OnEnd = std::function<Progress(const AnswerEnds&)>;

class TappedBody final : public Body {
 public:
  TappedBody(std::unique_ptr<Body> inner, OnEnd on_end) : inner_(std::move(inner)), on_end_(std::move(on_end)) {}

  Task<Progress> read(std::string& out) override {
    const std::size_t before = out.size();
    Progress progress = co_await inner_->read(out);
    ends_.add(std::string_view(out).substr(before));
    if (progress.flow == Progress::end) progress = on_end_(ends_);
    co_return progress;
  }

 private:
  std::unique_ptr<Body> inner_;
  OnEnd on_end_;
  AnswerEnds ends_;
  MemoryLease lease_{AnswerEnds::most_memory};
};

}  // namespace

void tap_attempt(Call& call, Response& response) {
  const OnEnd note = [&call, attempt = response.attempt](const AnswerEnds& ends) {
    call.trace.attempts[attempt].usage = ends.usage();
    const JsonView error = ends.closing_error();
    if (error.exists()) note_late_error(call, attempt, {as_error_body(error)});
    return error.exists() ? Progress{Progress::spoiled, Cause::vendor_error} : Progress{Progress::end};
  };
  response.stream = std::make_unique<TappedBody>(std::move(response.stream), note);
}

void tap_savings(Call& call, Response& response) {
  const OnEnd note = [&call](const AnswerEnds& ends) {
    call.trace.saved = ends.usage();
    return Progress{Progress::end};
  };
  if (response.stream) {
    response.stream = std::make_unique<TappedBody>(std::move(response.stream), note);
    return;
  }
  std::string buffer;
  AnswerEnds ends;
  ends.add(legible_body(response, buffer));
  note(ends);
}

}  // namespace backstop
