#include "proxy/pipeline/attempt/event_body.hpp"

#include "policies/text/strings.hpp"

namespace backstop {
namespace {

constexpr std::size_t largest_event = 64 * mib;
constexpr std::size_t largest_ping = 1 * kib;

/// How long a stream that has said its last word may take to close.
constexpr Duration closing_time = 2s;

}  // namespace

Task<Progress> EventBody::read(std::string& out) {
  for (const std::size_t before = out.size(); last_.goes_on() && out.size() == before;) {
    const bool settled = inspector_.saw_final_event() || inspector_.error();
    const Duration longest_silence = settled ? std::min(closing_time, call_.timeouts().idle) : call_.timeouts().idle;
    Progress framing = co_await read_inner(unread_, longest_silence);
    const bool had_news = inspector_.take_events(unread_, out);
    if ((had_news && !settled) || unread_.size() > largest_ping || inspector_.is_foreign()) note_activity();
    if (unread_.empty()) lease_.release();
    if (unread_.size() > largest_event || !lease_.cover(unread_.size())) framing = {Progress::cut, Cause::bad_response};
    last_ = progress_after(framing, out);
  }
  co_return last_;
}

Progress EventBody::progress_after(Progress framing, std::string& out) {
  if (framing.flow == Progress::end && !unread_.empty()) inspector_.take_last_event(unread_, out);
  if (!inspector_.stop_reason().empty())
    call_.trace.stop_reason = printable(inspector_.stop_reason(), Trace::longest_stop_reason);
  if (framing.goes_on()) return {inspector_.saw_final_event() ? Progress::closing : Progress::more};

  const auto& error = inspector_.error();
  const bool whole = inspector_.saw_final_event() || (inspector_.is_whole() && unread_.empty());
  if (whole && !error) return {Progress::end};
  if (whole && error->raises) return {Progress::spoiled};
  if (inspector_.is_foreign()) return {framing.flow, framing.cause, true};
  return {Progress::cut, framing.flow == Progress::cut ? framing.cause : Cause::dropped, error && error->raises};
}

}  // namespace backstop
