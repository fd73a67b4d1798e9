#pragma once

#include <system_error>
#include <thread>

#include "proxy/async/signal.hpp"

namespace backstop {

/// Runs a job that blocks on a thread of its own, or here if the host lets us start none.
inline void run_in_background(const std::function<void()>& job) {
  try {
    std::thread(job).detach();
  } catch (const std::system_error&) {
    job();
  }
}

/// A value that takes a blocking call to make, shared by all loops. Each making has a thread of its own, since one that
/// hangs can be neither cancelled nor allowed to delay another.
template <class T>
class BackgroundValue : public std::enable_shared_from_this<BackgroundValue<T>> {
 public:
  static constexpr Duration patience = 1s;

  struct Latest {
    std::optional<T> value;
    std::string error;  // of the last making
  };

  using Runner = std::function<void(const std::function<void()>&)>;

  /// `make` throws if it fails.
  BackgroundValue(std::function<T()> make, Duration lifetime, Runner run = run_in_background)
      : make_(std::move(make)), lifetime_(lifetime), run_(std::move(run)) {}

  /// Gives a value past its lifetime only if making a new one fails, or outlasts our patience.
  Task<Latest> get() {
    std::unique_lock lock(mutex_);
    if (now() < expires_at_) co_return latest_;
    const bool is_first = !making_since_;
    if (is_first) making_since_ = now();
    const TimePoint limit = latest_.value ? *making_since_ + patience : never;
    if (now() >= limit) co_return latest_;

    auto made = waiting_.emplace_back().wait();
    lock.unlock();
    if (is_first) run_([self = this->shared_from_this()] { self->make(); });
    co_await done_by(made, limit);
    lock.lock();
    co_return latest_;
  }

  /// Ends the value's lifetime now.
  void expire() {
    const std::scoped_lock lock(mutex_);
    expires_at_ = {};
  }

 private:
  void make() {
    Latest made;
    try {
      made.value = make_();
    } catch (const std::exception& error) {
      made.error = error.what();
    }
    const std::scoped_lock lock(mutex_);
    latest_.error = made.error;
    if (made.value) {
      latest_.value = std::move(made.value);
      expires_at_ = *making_since_ + lifetime_;
    }
    making_since_.reset();
    for (const Wakeup& waiter : std::exchange(waiting_, {})) waiter.wake();
  }

  std::function<T()> make_;
  Duration lifetime_;
  Runner run_;
  std::mutex mutex_;
  Latest latest_;
  TimePoint expires_at_;
  std::optional<TimePoint> making_since_;
  std::vector<Wakeup> waiting_;
};

}  // namespace backstop
