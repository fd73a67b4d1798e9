#include "proxy/pipeline/call/dedupe/flight.hpp"

namespace backstop {
namespace {

constexpr std::size_t largest_whole_body = 256 * kib;
constexpr std::size_t logged_per_turn = 1 * mib;
constexpr std::size_t largest_idle_buffer = 4 * kib;
/// How far a subscriber may fall behind the fastest, in an answer that is too large to keep.
constexpr std::uint64_t longest_lag = 1 * gib;
constexpr std::uint64_t longest_lag_without_room = 1 * mib;

}  // namespace

std::unique_ptr<Flight::Subscription> Flight::subscribe(TimePoint deadline) {
  const std::scoped_lock lock(mutex_);
  if (dropped_ > 0) return nullptr;
  std::unique_ptr<Subscription> subscription(new Subscription(shared_from_this(), deadline));
  subscription->place_ = subscribers_.insert(subscribers_.end(), subscription.get());
  return subscription;
}

Task<> Flight::until_deserted() {
  const auto has_subscribers = [this] {
    const std::scoped_lock lock(mutex_);
    return !subscribers_.empty();
  };
  watched_ = true;
  while (has_subscribers()) co_await deserted_.wait();
}

Task<Progress> Flight::relay(Response& response, std::string_view prefix, OnPiece on_piece) {
  start_ = prefix.size();

  co_await log_in_turns(prefix);
  if (!response.stream) {
    const std::string body = std::move(response.body);
    const MemoryLease lease = std::move(response.lease);
    co_await log_in_turns(body);
    co_return Progress{Progress::end};
  }
  publish(response, {});
  if (on_piece) on_piece(0, prefix);
  for (std::string bytes;;) {
    const Progress progress = co_await response.stream->read(bytes);
    MemoryLease lease(bytes.capacity());
    co_await log_in_turns(bytes);
    if (!progress.goes_on()) co_return progress;
    if (progress.flow == Progress::more || overflowed_) {
      if (on_piece && !overflowed_) on_piece(start_ + published_, bytes);
      publish(response, {});
    }
    bytes.clear();
    if (bytes.capacity() > largest_idle_buffer) bytes.shrink_to_fit();
    lease.release();
    while (overflowed_ && !make_room()) co_await room_.wait();
  }
}

Task<> Flight::log_in_turns(std::string_view bytes) {
  for (std::size_t at = 0; at < bytes.size(); at += logged_per_turn) {
    if (at > 0) co_await sleep_for(0s);
    const std::scoped_lock lock(mutex_);
    has_room_ = own_log_->append(bytes.substr(at, logged_per_turn));
    overflowed_ = overflowed_ || !has_room_ || log_->size() > start_ + log_limit_;
  }
}

void Flight::finish(const ResponseHead& head, Progress ending) { publish(head, ending); }

void Flight::finish_with(const ResponseHead& head, SharedBytes bytes, std::uint64_t start) {
  {
    const std::scoped_lock lock(mutex_);
    log_ = std::move(bytes);
    start_ = start;
  }
  publish(head, {Progress::end});
}

void Flight::publish(const ResponseHead& head, Progress progress) {
  const std::scoped_lock lock(mutex_);
  if (!head_) head_ = head;
  overflowed_ = overflowed_ || (progress.goes_on() && head.stream_length > log_limit_);
  if (progress.cause != Cause::shutting_down) published_ = log_->size() - start_;  // or the last bytes are not stored
  progress_ = progress;
  wake_subscribers();
}

void Flight::note_life() {
  const std::scoped_lock lock(mutex_);
  if (!head_) wake_subscribers();
}

void Flight::wake_subscribers() {
  for (Subscription* subscriber : subscribers_) {
    if (std::exchange(subscriber->waiting_, false)) subscriber->news_.wake();
  }
}

/// The fastest subscriber sets the pace, so that one that is stuck stalls nobody.
bool Flight::make_room() {
  const std::scoped_lock lock(mutex_);
  const auto has_all = [this](const Subscription* each) { return each->cursor_ == published_; };
  if (!subscribers_.empty() && std::ranges::none_of(subscribers_, has_all)) return false;
  std::uint64_t needed_from = published_;
  for (const Subscription* each : subscribers_) {
    const bool keeps_up = published_ - each->cursor_ <= (has_room_ ? longest_lag : longest_lag_without_room);
    if (keeps_up && each->cursor_ >= dropped_) needed_from = std::min(needed_from, each->cursor_);
  }
  if (needed_from > dropped_) own_log_->forget_before(start_ + (dropped_ = needed_from));
  return true;
}

Flight::Subscription::~Subscription() {
  const std::scoped_lock lock(flight_->mutex_);
  flight_->subscribers_.erase(place_);
  if (flight_->watched_ && flight_->subscribers_.empty()) flight_->deserted_.wake();
  if (flight_->overflowed_) flight_->room_.wake();
}

Task<std::optional<Response>> Flight::Subscription::receive(std::unique_ptr<Subscription> self, Caller* caller) {
  std::optional<Response> response = self->take_head();
  while (!response) {
    const bool in_time = co_await self->await_news();
    if (!in_time) co_return std::nullopt;
    if (caller != nullptr) caller->note_life();
    response = self->take_head();
  }
  const std::uint64_t length = response->stream_length.value_or(0);
  if (self->ended_well_ && length <= largest_whole_body && response->lease.cover(length, Need::optional)) {
    self->take_bytes(response->body, length);
  } else {
    response->stream = std::move(self);
  }
  co_return std::move(response);
}

std::optional<Response> Flight::Subscription::take_head() {
  const std::scoped_lock lock(flight_->mutex_);
  waiting_ = !flight_->head_;
  if (waiting_) return std::nullopt;
  Response response(*flight_->head_);
  ended_well_ = flight_->progress_.flow == Progress::end && flight_->dropped_ == 0;
  if (ended_well_) response.stream_length = flight_->published_;
  return response;
}

Task<Progress> Flight::Subscription::read(std::string& out) {
  for (;;) {
    if (const auto progress = take_bytes(out, memory_pool.piece_size())) co_return *progress;
    const bool in_time = co_await await_news();
    if (!in_time) co_return Progress{Progress::cut, Cause::deadline};
  }
}

std::optional<Progress> Flight::Subscription::take_bytes(std::string& out, std::uint64_t at_most) {
  const std::scoped_lock lock(flight_->mutex_);
  if (cursor_ < flight_->dropped_) return Progress{Progress::cut, Cause::left_behind};
  const std::uint64_t unread = flight_->published_ - cursor_;
  waiting_ = unread == 0 && flight_->progress_.goes_on();
  if (waiting_) return std::nullopt;
  const std::uint64_t count = std::min(unread, at_most);
  flight_->log_->copy(flight_->start_ + cursor_, count, out);
  cursor_ += count;
  if (count < unread) return Progress{};
  if (flight_->overflowed_) flight_->room_.wake();
  return flight_->progress_;
}

Task<bool> Flight::Subscription::await_news() {
  auto news = news_.wait();
  co_return co_await done_by(news, deadline_);
}

}  // namespace backstop
