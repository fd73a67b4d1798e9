#pragma once

#include "proxy/async/loop.hpp"

namespace backstop {

/// Lets tasks wait for something that happens on their own thread.
class Signal {
 public:
  class [[nodiscard]] Wait {
   public:
    Wait(Signal& signal, bool needless) : signal_(signal), needless_(needless) {}

    bool await_ready() const { return needless_; }
    void await_suspend(std::coroutine_handle<> task) {
      waiter_.task = task;
      signal_.waiters_.push_back(waiter_);
    }
    static void await_resume() {}

   private:
    Signal& signal_;
    bool needless_;
    Waiter waiter_;
  };

  Wait wait_unless(bool needless) { return {*this, needless}; }

  /// The same as a task, which can be given a deadline.
  Task<> next() { co_await wait_unless(false); }

  void notify() {
    while (!waiters_.empty()) notify_first();
  }

  void notify_first() {
    if (waiters_.empty()) return;
    Waiter& waiter = waiters_.front();
    waiters_.pop_front();
    Loop::current().schedule(waiter);
  }

 private:
  UnlinkingList<Waiter> waiters_;
};

/// Lets a task wait for something that happens on any thread. Make it on the waiting thread, and hand out copies.
class Wakeup {
 public:
  void wake() const {
    state_->mailbox->post([state = state_] {
      state->woken = true;
      state->signal.notify();
    });
  }

  /// Ends at once if wake() was called since the last wait.
  Task<> wait() const { return wait_on(state_); }

 private:
  struct State {
    std::shared_ptr<Mailbox> mailbox = Loop::current().mailbox();
    Signal signal;
    bool woken = false;
  };

  static Task<> wait_on(std::shared_ptr<State> state) {
    co_await state->signal.wait_unless(state->woken);
    state->woken = false;
  }

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

/// One value on its way from any thread to a task. Make it on the waiting thread, and hand out a copy.
template <class T>
class Promise {
 public:
  void set(T value) const {
    *value_ = std::move(value);
    arrival_.wake();
  }

  Task<T> result() const { return await_value(arrival_.wait(), value_); }

 private:
  static Task<T> await_value(Task<> arrival, std::shared_ptr<T> value) {
    co_await arrival;
    co_return std::move(*value);
  }

  Wakeup arrival_;
  std::shared_ptr<T> value_ = std::make_shared<T>();
};

}  // namespace backstop
