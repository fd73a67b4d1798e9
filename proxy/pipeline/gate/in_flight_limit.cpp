#include "proxy/pipeline/gate/in_flight_limit.hpp"

namespace backstop {

InFlightLimit::Ticket::Ticket(InFlightLimit& limit, int at_most) : limit_(limit) {
  const std::scoped_lock lock(limit_.mutex_);
  limit_.at_most_ = at_most;
  place_ = limit_.queue_.insert(limit_.queue_.end(), this);
  limit_.admit_queued(this);
}

InFlightLimit::Ticket::~Ticket() {
  const std::scoped_lock lock(limit_.mutex_);
  if (admitted_) {
    --limit_.running_;
  } else {
    limit_.queue_.erase(place_);
  }
  limit_.admit_queued(nullptr);
}

void InFlightLimit::admit_queued(const Ticket* newcomer) {
  for (; running_ < at_most_ && !queue_.empty(); queue_.pop_front()) {
    ++running_;
    queue_.front()->admitted_ = true;
    if (queue_.front() != newcomer) queue_.front()->wakeup_.wake();
  }
}

InFlightLimit::Load InFlightLimit::load() {
  const std::scoped_lock lock(mutex_);
  return {running_, queue_.size()};
}

}  // namespace backstop
