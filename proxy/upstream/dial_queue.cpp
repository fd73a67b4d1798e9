#include "proxy/upstream/dial_queue.hpp"

#include <algorithm>

namespace backstop {

Task<std::optional<Dialed>> DialQueue::run(Task<Dialed> dial, Duration timeout) {
  // Also from one that is cancelled just as its turn has come.
  const OnExit pass_turn_on([this] {
    if (under_way_ < most_at_once) room_.notify_first();
  });
  const TimePoint began = now();
  for (Task<> turn; under_way_ >= most_at_once;) {
    const TimePoint limit = std::max(began, last_connected_) + timeout;
    if (now() >= limit) co_return std::nullopt;
    if (!turn || turn.done()) turn = room_.next();
    co_await done_by(turn, limit);
  }

  ++under_way_;
  const OnExit leave([this] { --under_way_; });
  auto dialed = co_await within(now() + timeout, std::move(dial));
  if (dialed && !std::holds_alternative<Failure>(*dialed)) last_connected_ = now();
  co_return std::move(dialed);
}

}  // namespace backstop
