#include "proxy/pipeline/bodies.hpp"

#include "policies/text/strings.hpp"

namespace backstop {
namespace {

constexpr std::size_t largest_gathered = 12 * mib;
constexpr std::size_t largest_event = 64 * mib;
constexpr std::size_t largest_ping = 1 * kib;

/// How long a stream that has said its last word may take to close.
constexpr Duration closing_time = 2s;

class PrefixedBody final : public Body {
 public:
  PrefixedBody(std::string prefix, Progress progress, std::unique_ptr<Body> rest)
      : prefix_(std::move(prefix)), progress_(progress), rest_(std::move(rest)) {}

  Task<Progress> read(std::string& out) override { return prefix_.empty() ? rest_->read(out) : read_prefix(out); }

 private:
  Task<Progress> read_prefix(std::string& out) {
    std::string prefix = std::move(prefix_);
    prefix_.clear();
    if (out.empty()) out.swap(prefix);
    out += prefix;
    co_return progress_;
  }

  std::string prefix_;
  Progress progress_;
  std::unique_ptr<Body> rest_;
};

}  // namespace

Task<Progress> TimedBody::read(std::string& out) {
  if (last_.goes_on()) last_ = co_await read_inner(out, call_.timeouts.idle);
  note_activity();
  co_return last_;
}

Task<Progress> TimedBody::read_inner(std::string& out, Duration longest_silence) {
  // The deadline is checked first, since a vendor that never makes us wait would otherwise escape it.
  if (now() >= call_.deadline) co_return Progress{Progress::cut, Cause::deadline};
  const TimePoint limit = std::min(last_activity_ + longest_silence, call_.deadline);
  auto reading = inner_->read(out);
  const bool done = co_await done_by(reading, limit);
  if (done) co_return reading.result();
  co_return Progress{Progress::cut, limit == call_.deadline ? Cause::deadline : Cause::idle_timeout};
}

Task<Progress> EventBody::read(std::string& out) {
  for (const std::size_t before = out.size(); last_.goes_on() && out.size() == before;) {
    const bool settled = inspector_.saw_final_event() || inspector_.error();
    const Duration longest_silence = settled ? std::min(closing_time, call_.timeouts.idle) : call_.timeouts.idle;
    Progress framing = co_await read_inner(unread_, longest_silence);
    const bool had_news = inspector_.take_events(unread_, out);
    if ((had_news && !settled) || unread_.size() > largest_ping || inspector_.is_foreign()) note_activity();
    if (unread_.empty()) lease_.release();
    if (unread_.size() > largest_event || !lease_.cover(unread_.size())) framing = {Progress::cut, Cause::bad_response};
    last_ = judge(framing, out);
  }
  co_return last_;
}

Progress EventBody::judge(Progress framing, std::string& out) {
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

void put_back(Response& response, std::string bytes, Progress progress) {
  if (progress.flow == Progress::end) {
    response.body = std::move(bytes);
    response.stream.reset();
  } else if (!bytes.empty()) {
    response.stream = std::make_unique<PrefixedBody>(std::move(bytes), progress, std::move(response.stream));
  }
}

Task<Progress> gather(Response& response) {
  std::string bytes;
  Progress progress;
  MemoryLease lease(answer_memory);
  const std::uint64_t expected = response.stream_length.value_or(0);
  if (expected > largest_gathered || !lease.cover(expected)) co_return progress;
  bytes.reserve(expected);
  while (progress.goes_on() && bytes.size() <= largest_gathered && lease.cover(bytes.size())) {
    progress = co_await response.stream->read(bytes);
  }
  put_back(response, std::move(bytes), progress);
  co_return progress;
}

}  // namespace backstop
