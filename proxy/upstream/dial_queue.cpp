#include "proxy/upstream/dial_queue.hpp"

#include <algorithm>

namespace backstop {

Task<std::optional<Dialed>> DialQueue::run(Task<Dialed> dial, Duration timeout) {
  // Also from one that is cancelled just as its turn has come.
  const OnExit pass_turn_on([this] {
    if (under_way_ < most_at_once) room_.notify_first();
  });
  const std::uint64_t place = ++last_place_;
  TimePoint began = now();
  for (Task<> turn; under_way_ >= most_at_once;) {
    const TimePoint limit = std::max(began, last_connected_) + timeout;
    if (now() >= limit) co_return std::nullopt;
    if (!turn || turn.done()) turn = room_.next();
    co_await done_by(turn, limit);
  }

  ++under_way_;
  const OnExit leave([this] { --under_way_; });
  for (began = now();; began = last_connected_) {
    const bool done = co_await done_by(dial, began + timeout);
    if (done) break;
    const bool server_works_towards_it = last_connected_ > began && place_connected_ < place;
    if (server_works_towards_it) continue;
    dial = {};  // a parameter outlives the task's end
    co_return std::nullopt;
  }
  Dialed dialed = dial.result();
  if (!std::holds_alternative<Failure>(dialed)) {
    last_connected_ = now();
    place_connected_ = place;
  }
  co_return std::move(dialed);
}

}  // namespace backstop
