#pragma once

#include <thread>

#include "proxy/async/signal.hpp"

namespace backstop {

/// A value that takes a blocking call to make, shared by all loops. Each making runs on a thread of its own,
/// since one that hangs can be neither cancelled nor allowed to delay another.
template <class T>
class BackgroundValue : public std::enable_shared_from_this<BackgroundValue<T>> {
 public:
  /// `make` is given the value before, if there was one.
  BackgroundValue(std::function<T(const std::optional<T>&)> make, Duration lifetime)
      : make_(std::move(make)), lifetime_(lifetime) {}

  /// Waits only if there is no value at all. One past its lifetime is given at once, and renewed meanwhile.
  Task<T> get() {
    const std::scoped_lock lock(mutex_);
    if ((!value_ || now() >= stale_at_) && !making_) {
      std::thread([self = this->shared_from_this()] { self->make(); }).detach();
      making_ = true;
      stale_at_ = now() + lifetime_;
    }
    if (value_) return ready(*value_);
    return waiting_.emplace_back().result();
  }

  void discard() {
    const std::scoped_lock lock(mutex_);
    value_.reset();
  }

 private:
  void make() {
    std::unique_lock lock(mutex_);
    const std::optional<T> before = value_;
    lock.unlock();
    T made = make_(before);
    lock.lock();
    for (const auto& promise : std::exchange(waiting_, {})) promise.set(made);
    value_ = std::move(made);
    making_ = false;
  }

  std::function<T(const std::optional<T>&)> make_;
  Duration lifetime_;
  std::mutex mutex_;
  std::optional<T> value_;
  TimePoint stale_at_;
  bool making_ = false;
  std::vector<Promise<T>> waiting_;
};

}  // namespace backstop
