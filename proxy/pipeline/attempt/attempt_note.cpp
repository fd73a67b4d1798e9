#include "proxy/pipeline/attempt/attempt_note.hpp"

#include "text/strings.hpp"

namespace backstop {
namespace {

using State = AttemptRecord::State;

/// What the vendor's support asks for.
std::string vendor_request_id(const Headers& headers) {
  for (const std::string_view name : {"x-request-id", "request-id", "apim-request-id", "x-amzn-requestid",
                                      "x-goog-request-id", "mistral-correlation-id", "x-ds-trace-id"}) {
    if (const auto id = headers.find(name)) return printable(*id, 128);
  }
  return {};
}

}  // namespace

AttemptNote::AttemptNote(Call& call, const AttemptPlan& plan, const Exchange& exchange)
    : call_(call), exchange_(exchange), index_(call.history.attempts++) {
  call.history.latest_start = now();
  call.history.silent_target = plan.target;
  call.history.shows_content = false;
  const Target& target = call.target(plan.target);
  const std::string& model = call.model_at(target);
  call.trace.attempts.push_back({.role = plan.role,
                                 .start = call.elapsed(),
                                 .target = plan.target,
                                 .target_label = target.label,
                                 .has_named_target = !target.name.empty(),
                                 .moved = plan.moved,
                                 .model = model == call.facts.model() ? "" : model});
  call.enter(Stage::response);
}

AttemptNote::~AttemptNote() {
  if (!is_closed_) close(State::cancelled, nullptr);
}

void AttemptNote::note_head(Response& response) {
  response.attempt = index_;
  record().vendor_request_id = vendor_request_id(response.headers);
}

void AttemptNote::ended_with(const Outcome& outcome) {
  if (index_ + 1 == call_.history.attempts) call_.history.silent_target.reset();
  const Verdict verdict = verdict_of(outcome);
  const auto* response = std::get_if<Response>(&outcome);
  if (response != nullptr) {
    record().status = response->status < 400 && verdict.failed() ? verdict.status : response->status;
    record().fault = verdict.fault;
    if (verdict.failed()) record().error_code = verdict.code;
  } else {
    const Cause cause = std::get<Failure>(outcome).cause;
    record().cause = cause;
    if (cause == Cause::connect_timeout) ++call_.history.missed_connects;
  }
  close(verdict.failed() ? State::failed : response->stream ? State::streaming : State::answered, &verdict);
  call_.note_attempts_end(record(), outcome);
}

void AttemptNote::close(State state, const Verdict* verdict) {
  is_closed_ = true;
  call_.history.may_have_acted |= exchange_.sent && (state != State::failed || verdict->may_have_acted);
  AttemptRecord& attempt = record();
  attempt.state = state;
  attempt.length = call_.elapsed() - attempt.start;
  const bool was_refused =
      verdict != nullptr && !verdict->may_have_acted &&
      (verdict->kind == Verdict::Kind::refused || verdict->status == 429 || verdict->fault == Fault::quota);
  attempt.was_taken = exchange_.sent && !was_refused;
  attempt.may_be_billed =
      call_.operation().is_inference() && exchange_.sent && (verdict == nullptr || verdict->signals_outage);
}

}  // namespace backstop
