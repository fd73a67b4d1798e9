#pragma once

#include <functional>

#include "policies/streams/holding.hpp"
#include "proxy/async/signal.hpp"

namespace backstop {

/// The client that waits for a call: how long it listens, and what it needs to hear meanwhile.
class Caller {
 public:
  explicit Caller(ClientTimer timer) : timer_(timer) {}

  const ClientTimer& timer() const { return timer_; }
  void restart_timer() { timer_.began = now(); }
  void set_timeout(std::optional<Duration> timeout) { timer_.timeout = timeout; }
  /// For one that it has shown, which counts if it is shorter than any that it declares.
  void assume_timeout(Duration timeout) {
    if (timeout >= timer_.timeout.value_or(Duration::max())) return;
    timer_.timeout = timeout;
    is_timeout_assumed_ = true;
  }
  bool has_outlasted_assumed_timeout() const {
    return is_timeout_assumed_ && now() > timer_.fires_at() + *timer_.timeout / 10;
  }

  bool has_left() const { return has_left_; }
  void leave() { has_left_ = true; }

  /// Notes what would have kept a direct call alive: bytes from the vendor, or its taking more of an upload.
  void note_life() {
    if (!std::exchange(has_news_, true)) news_.notify();
    if (others_) others_();
  }
  /// Passes each sign of life on, to the clients that share this one's call.
  void share_life(std::function<void()> others) { others_ = std::move(others); }

  /// Asks for a 102 this often, whatever the vendor does.
  void need_heartbeat(Duration every) { heartbeat_ = every; }
  bool takes_heartbeats() const { return heartbeat_ || timer_.restarts_on_102; }

  /// Ends when a 102 is due, which is then taken as sent.
  Task<> next_heartbeat() {
    if (!heartbeat_) co_await news_.wait_unless(has_news_);
    // Inside a co_await, g++ 12 would evaluate both arms.
    const TimePoint due = heartbeat_ ? now() + *heartbeat_ : heartbeat_due(timer_);
    co_await sleep_until(due);
    has_news_ = false;
    if (timer_.restarts_on_102) restart_timer();
  }

 private:
  ClientTimer timer_;
  std::optional<Duration> heartbeat_;
  Signal news_;
  std::function<void()> others_;
  bool is_timeout_assumed_ = false;
  bool has_news_ = false;
  bool has_left_ = false;
};

}  // namespace backstop
