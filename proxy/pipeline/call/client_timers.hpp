#pragma once

#include <atomic>
#include <mutex>

#include "policies/clients/hidden_timeouts.hpp"
#include "proxy/core/call.hpp"

namespace backstop {

/// Keeps our waits within the timeouts that clients hide, for all workers.
class ClientTimers {
 public:
  void apply_to(Call& call) {
    if (now() >= any_known_until_.load(std::memory_order_relaxed)) return;
    const std::scoped_lock lock(mutex_);
    if (const auto timeout = known_.timeout_of(user_agent_of(call), now())) call.caller.assume_timeout(*timeout);
  }

  void note_hang_up(const Call& call) {
    const ClientTimer& timer = call.caller.timer();
    const Duration after = now() - timer.began;
    if (!call.history.is_waiting || has_timed_out(call.timeouts(), std::nullopt, after)) return;
    const std::scoped_lock lock(mutex_);
    if (known_.note_hang_up(user_agent_of(call), after, now()))
      any_known_until_ = now() + HiddenTimeouts::remembered_for;
  }

  void note_answer(const Call& call) {
    if (!call.caller.has_outlasted_assumed_timeout()) return;
    const std::scoped_lock lock(mutex_);
    known_.forget(user_agent_of(call));
  }

 private:
  static std::string_view user_agent_of(const Call& call) { return call.request.headers.get("user-agent"); }

  std::mutex mutex_;
  HiddenTimeouts known_;
  std::atomic<TimePoint> any_known_until_;
};

}  // namespace backstop
