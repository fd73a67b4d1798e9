#include "proxy/pipeline/attempt/gate/in_flight_limit.hpp"

namespace backstop {

InFlightLimit::Ticket::Ticket(InFlightLimit& limit, int at_most, TimePoint deadline)
    : limit_(limit), deadline_(deadline) {
  const std::scoped_lock lock(limit_.mutex_);
  limit_.at_most_ = at_most;
  place_ = limit_.queue_.insert(limit_.queue_.end(), this);
  limit_.admit_queued(this);
}

InFlightLimit::Ticket::~Ticket() {
  const std::scoped_lock lock(limit_.mutex_);
  if (state_ == State::queued) limit_.queue_.erase(place_);
  if (state_ == State::admitted) {
    --limit_.running_;
    // An attempt that failed or was cut off shows only that an answer takes longer.
    Duration& usual = limit_.usual_time_;
    if (const Duration took = now() - since_; succeeded_ || took > usual)
      usual += (took - usual) / (usual > 0s ? 4 : 1);
  }
  limit_.admit_queued(nullptr);
}

void InFlightLimit::admit_queued(const Ticket* newcomer) {
  for (const TimePoint time = now(); running_ < at_most_ && !queue_.empty(); queue_.pop_front()) {
    Ticket& next = *queue_.front();
    const bool too_late = queue_.size() > 1 && is_too_late(next, time);
    if (!too_late) ++running_;
    next.since_ = time;
    next.state_ = too_late ? Ticket::State::too_late : Ticket::State::admitted;
    if (&next != newcomer) next.wakeup_.wake();
  }
}

/// Only if the queue has cost it much of its time, since a call with a short timeout may well be a quick one.
bool InFlightLimit::is_too_late(const Ticket& ticket, TimePoint time) const {
  const Duration left = ticket.deadline_ - time;
  return left < scaled(usual_time_, 1.2) && left < 3 * (time - ticket.since_);
}

InFlightLimit::Load InFlightLimit::load() {
  const std::scoped_lock lock(mutex_);
  return {running_, queue_.size()};
}

}  // namespace backstop
