#include "proxy/pipeline/response/event_body.hpp"

#include "policies/dialects/plain_answer.hpp"
#include "policies/streams/generic_stream.hpp"
#include "proxy/pipeline/response/judge_answer.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

constexpr std::size_t largest_event = 64 * mib;
constexpr std::size_t largest_ping = 1 * kib;

/// How long a stream that has said its last word may take to close.
constexpr Duration closing_time = 2s;
/// The same, for one that has only given its finish reasons, and may still send its usage.
constexpr Duration finishing_time = 5s;

}  // namespace

EventBody::~EventBody() {
  if (last_.goes_on()) note_summary(call_, attempt_, inspector_.summary());
}

Task<Progress> EventBody::read(std::string& out) {
  for (const std::size_t before = out.size(); last_.goes_on() && out.size() == before;) {
    const bool settled = inspector_.saw_final_event() || inspector_.error();
    Progress framing = co_await read_inner(unread_, longest_silence());
    const bool had_news = inspector_.take_events(unread_, out);
    if (inspector_.has_content()) call_.note_content();
    if ((had_news && !settled) || unread_.size() > largest_ping || inspector_.is_foreign()) note_activity();
    if (unread_.capacity() > largest_ping && unread_.size() < unread_.capacity() / 4) {
      unread_.shrink_to_fit();
      lease_.hold(unread_.size());
    }
    if (unread_.size() > largest_event) framing = {Progress::cut, Cause::bad_response};
    // It is copied whenever its buffer grows, and again when it is whole.
    if (!lease_.cover(2 * unread_.size(), Need::essential)) framing = {Progress::cut, Cause::out_of_memory};
    if (!framing.goes_on() && !unread_.empty()) inspector_.take_last_event(unread_, out);
    if (inspector_.is_foreign()) read_foreign(std::string_view(out).substr(before));
    last_ = progress_after(framing, out);
  }
  co_return last_;
}

void EventBody::read_foreign(std::string_view bytes) {
  using Json = GenericStream::Json;
  const Operation& operation = call_.operation();
  if (!foreign_reader_) {
    const BodyStart start = start_of(bytes);
    const bool is_plain =
        start == BodyStart::markup || (start == BodyStart::object && !operation.stream->is_by_lines());
    const Json json = operation.stream->is_by_lines() ? Json::lines
                      : operation.always_streams      ? Json::one_document
                                                      : Json::unknown;
    foreign_reader_ = is_plain && operation.is_inference() ? plain_answer_reader(call_.dialect())
                                                           : std::make_unique<GenericStream>(json, true);
  }
  foreign_reader_->add(bytes);
}

Duration EventBody::longest_silence() const {
  const Duration idle = call_.timeouts().idle;
  if (inspector_.awaits_usage()) return std::min(finishing_time, idle);
  if (inspector_.saw_final_event() || inspector_.error()) return std::min(closing_time, idle);
  return call_.operation().stream->may_idle_when_done && inspector_.is_whole() ? std::min(finishing_time, idle) : idle;
}

Progress EventBody::progress_after(Progress framing, std::string& out) {
  const std::optional<Cause> break_inside = inspector_.break_inside();
  if (framing.goes_on() && !break_inside) {
    if (!inspector_.saw_final_event()) return {Progress::more};
    note_summary(call_, attempt_, inspector_.summary());  // its client may not stay for the end
    return {.flow = inspector_.awaits_usage() ? Progress::more : Progress::closing, .usage = inspector_.usage()};
  }

  const auto& error = inspector_.error();
  const bool has_failed = error && error->form != InnerError::Form::fumbled;
  if (inspector_.is_foreign() && !has_failed) {
    const bool ended_well = framing.flow == Progress::end;
    Progress ending = ended_well ? judge_ending(call_, attempt_, foreign_reader_->summary(), Progress::cut) : framing;
    ending.raises = true;  // our error event would mean nothing in it
    return ending;
  }

  const bool went_quiet = framing.flow == Progress::cut && framing.cause == Cause::idle_timeout;
  const bool ended_well = framing.flow == Progress::end || (went_quiet && call_.operation().stream->may_idle_when_done);
  const bool whole = inspector_.saw_final_event() || (inspector_.is_whole() && unread_.empty() && ended_well);
  AnswerSummary found = inspector_.summary();
  found.is_cut = !whole || break_inside;
  Progress ending = judge_ending(call_, attempt_, found, Progress::cut);
  if (has_failed) {
    inspector_.raise_error(out);
    ending.raises = true;
  } else if (break_inside) {
    ending.cause = *break_inside;
  } else if (!whole && framing.flow == Progress::cut) {
    ending.cause = framing.cause;
  }
  return ending;
}

}  // namespace backstop
