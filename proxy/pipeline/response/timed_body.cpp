#include "proxy/pipeline/response/timed_body.hpp"

#include "text/strings.hpp"

namespace backstop {

Task<Progress> TimedBody::read(std::string& out) {
  const std::size_t before = out.size();
  if (last_.goes_on()) last_ = co_await read_inner(out, call_.timeouts().idle);
  if (filler_ == Filler::none || !trim(std::string_view(out).substr(before)).empty()) note_activity();
  co_return last_;
}

Task<Progress> TimedBody::read_inner(std::string& out, Duration longest_silence) {
  // The deadline is checked first, since a vendor that never makes us wait would otherwise escape it.
  if (Loop::current().has_passed(call_.deadline())) co_return Progress{Progress::cut, Cause::deadline};
  const TimePoint limit = std::min(last_activity_ + longest_silence, call_.deadline());
  auto reading = inner_->read(out);
  call_.reads_upstream = true;
  const bool done = co_await done_by(reading, limit);
  call_.reads_upstream = false;
  if (done) call_.caller.note_life();
  if (done) co_return reading.result();
  co_return Progress{Progress::cut, limit == call_.deadline() ? Cause::deadline : Cause::idle_timeout};
}

}  // namespace backstop
