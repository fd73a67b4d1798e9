#include "proxy/pipeline/dedupe/flight.hpp"

namespace backstop {
namespace {

constexpr std::size_t largest_piece = 256 * kib;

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

Task<Flight::Ending> Flight::relay(Response& response, std::function<void(std::string_view)> on_piece) {
  Ending ending{std::move(response.body)};
  if (!response.stream) co_return std::move(ending);

  publish(response, {}, {});
  for (;;) {
    ending.progress = co_await response.stream->read(ending.last_bytes);
    if (!ending.progress.goes_on()) co_return std::move(ending);
    if (ending.progress.flow == Progress::closing && ending.last_bytes.size() < log_limit_) continue;
    publish(response, ending.last_bytes, {});
    if (on_piece && !overflowed_) on_piece(ending.last_bytes);
    ending.last_bytes.clear();
    while (overflowed_ && !drop_delivered_bytes()) co_await room_.wait();
  }
}

void Flight::finish(const ResponseHead& head, Ending ending) { publish(head, ending.last_bytes, ending.progress); }

std::optional<std::string_view> Flight::complete_log() const {
  return overflowed_ ? std::nullopt : std::optional<std::string_view>{log_};
}

void Flight::publish(const ResponseHead& head, std::string_view bytes, Progress progress) {
  const std::scoped_lock lock(mutex_);
  if (!head_) head_ = head;
  log_ += bytes;
  progress_ = progress;
  overflowed_ = overflowed_ || std::max<std::uint64_t>(log_.size(), head_->stream_length.value_or(0)) > log_limit_ ||
                !lease_.cover(log_.size(), Need::optional);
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

bool Flight::drop_delivered_bytes() {
  const std::scoped_lock lock(mutex_);
  const std::uint64_t end = dropped_ + log_.size();
  if (std::ranges::any_of(subscribers_, [&](const Subscription* each) { return each->cursor_ < end; })) return false;
  dropped_ = end;
  log_.clear();
  if (log_.capacity() > largest_piece) log_.shrink_to_fit();
  lease_.release();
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
  if (self->ended_well_ && response->stream_length <= largest_piece) {
    self->take_bytes(response->body);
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
  ended_well_ = flight_->progress_.flow == Progress::end;
  if (ended_well_) response.stream_length = flight_->log_.size();
  return response;
}

Task<Progress> Flight::Subscription::read(std::string& out) {
  for (;;) {
    if (const auto progress = take_bytes(out)) co_return *progress;
    const bool in_time = co_await await_news();
    if (!in_time) co_return Progress{Progress::cut, Cause::deadline};
  }
}

std::optional<Progress> Flight::Subscription::take_bytes(std::string& out) {
  const std::scoped_lock lock(flight_->mutex_);
  const auto unread = std::string_view(flight_->log_).substr(cursor_ - flight_->dropped_);
  waiting_ = unread.empty() && flight_->progress_.goes_on();
  if (waiting_) return std::nullopt;
  const auto piece = unread.substr(0, largest_piece);
  out += piece;
  cursor_ += piece.size();
  if (piece.size() < unread.size()) return Progress{};
  if (flight_->overflowed_) flight_->room_.wake();
  return flight_->progress_;
}

Task<bool> Flight::Subscription::await_news() {
  auto news = news_.wait();
  co_return co_await done_by(news, deadline_);
}

}  // namespace backstop
