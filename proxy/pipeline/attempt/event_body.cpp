#include "proxy/pipeline/attempt/event_body.hpp"

#include "policies/text/strings.hpp"
#include "proxy/pipeline/attempt/judge_answer.hpp"

namespace backstop {
namespace {

constexpr std::size_t largest_event = 64 * mib;
constexpr std::size_t largest_ping = 1 * kib;

/// How long a stream that has said its last word may take to close.
constexpr Duration closing_time = 2s;
/// The same, for one that has only given its finish reasons, and may still send its usage.
constexpr Duration finishing_time = 5s;

}  // namespace

Task<Progress> EventBody::read(std::string& out) {
  for (const std::size_t before = out.size(); last_.goes_on() && out.size() == before;) {
    const bool settled = inspector_.saw_final_event() || inspector_.error();
    Progress framing = co_await read_inner(unread_, longest_silence());
    const bool had_news = inspector_.take_events(unread_, out);
    if (inspector_.has_content() && !call_.shows_content()) call_.trace.first_content = call_.elapsed();
    if ((had_news && !settled) || unread_.size() > largest_ping || inspector_.is_foreign()) note_activity();
    if (unread_.capacity() > largest_ping && unread_.size() < unread_.capacity() / 4) {
      unread_.shrink_to_fit();
      lease_.hold(unread_.size());
    }
    if (unread_.size() > largest_event) framing = {Progress::cut, Cause::bad_response};
    if (!lease_.cover(unread_.size(), Need::essential)) framing = {Progress::cut, Cause::out_of_memory};
    last_ = progress_after(framing, out);
  }
  co_return last_;
}

void EventBody::note_findings() {
  call_.trace.attempts[attempt_].usage = inspector_.usage();
  if (!inspector_.stop_reason().empty())
    call_.trace.stop_reason = printable(inspector_.stop_reason(), Trace::longest_stop_reason);
}

Duration EventBody::longest_silence() const {
  const Duration idle = call_.timeouts().idle;
  if (inspector_.saw_final_event() || inspector_.error()) return std::min(closing_time, idle);
  return call_.operation().stream->may_idle_when_done && inspector_.is_whole() ? std::min(finishing_time, idle) : idle;
}

Progress EventBody::progress_after(Progress framing, std::string& out) {
  if (!framing.goes_on() && !unread_.empty()) inspector_.take_last_event(unread_, out);
  if (inspector_.has_second_generation()) return {Progress::cut, Cause::second_generation};
  if (!framing.goes_on() || inspector_.saw_final_event()) note_findings();
  if (framing.goes_on()) return {inspector_.saw_final_event() ? Progress::closing : Progress::more};

  const bool went_quiet = framing.flow == Progress::cut && framing.cause == Cause::idle_timeout;
  const bool ended_well = framing.flow == Progress::end || (went_quiet && call_.operation().stream->may_idle_when_done);
  const bool whole = inspector_.saw_final_event() || (inspector_.is_whole() && unread_.empty() && ended_well);
  const auto& error = inspector_.error();
  if (error && error->form != InnerError::Form::fumbled) {
    inspector_.raise_error(out);
    note_late_error(call_, attempt_, *error);
    return {Progress::cut, Cause::vendor_error, true};
  }
  if (whole) return {error ? Progress::spoiled : Progress::end};
  if (inspector_.is_foreign()) return {framing.flow, framing.cause, true};
  return {Progress::cut, framing.flow == Progress::cut ? framing.cause : Cause::dropped};
}

}  // namespace backstop
