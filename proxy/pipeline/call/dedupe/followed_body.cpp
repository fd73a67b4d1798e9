#include "proxy/pipeline/call/dedupe/followed_body.hpp"

namespace backstop {

Task<Progress> FollowedBody::read(std::string& out) {
  constexpr Duration poll = 25ms;
  while (last_.goes_on() && !has_unread()) {
    co_await sleep_for(poll);
    const Lookup lookup = co_await store_.read(key_, offset_);
    if (lookup.result != Lookup::unavailable) last_ = take(lookup);
    if (last_.goes_on() && now() >= deadline_) last_ = {Progress::cut, Cause::deadline};
  }
  const std::size_t before = out.size();
  fetched_->copy(offset_ - fetched_start_, memory_pool.piece_size(), out);
  offset_ += out.size() - before;
  co_return has_unread() ? Progress{} : last_;
}

Progress FollowedBody::take(const Lookup& lookup) {
  const KeyRecord& record = lookup.record;
  if (lookup.result != Lookup::found || record.owner != owner_) return {Progress::cut};
  const bool running = record.state == KeyState::running;
  // A stream that failed is stored as an error, under another head.
  if (!running && (record.state != KeyState::answered || record.bytes->text(0, head_.size()) != head_))
    return {Progress::cut};
  fetched_ = record.bytes;
  fetched_start_ = running ? offset_ : 0;
  return {running ? Progress::more : Progress::end};
}

}  // namespace backstop
