#pragma once

#include <thread>

#include "proxy/async/loop.hpp"

namespace boost::asio {
class io_context;
}

namespace backstop {

/// A Loop on the real clock, with an Asio io_context of its own.
class EventLoop final : public Loop {
 public:
  /// Becomes the calling thread's loop.
  EventLoop();
  ~EventLoop() override;

  static EventLoop& current() { return static_cast<EventLoop&>(Loop::current()); }

  TimePoint now() const override { return std::chrono::steady_clock::now(); }
  WallTime wall_now() const override { return std::chrono::system_clock::now(); }

  /// Runs until `main` ends, cancels what it left running, and gives its result.
  template <class T>
  T run(Task<T> main) {
    run_until_done(main);
    return main.result();
  }

  boost::asio::io_context& io();

  /// Runs the tasks that are ready, once all the events of this poll are in. Every Asio handler ends with this.
  void settle_soon();

  using Loop::has_ready_tasks;

 private:
  struct Asio;

  void settle();
  void allow_for_pause();
  void run_until_done(AnyTask& main);
  void task_failed(const std::exception& error) override;

  std::unique_ptr<Asio> asio_;
};

/// Awaiting it goes to the back of the tasks that are ready, if there are any. Under load that makes calls take each
/// step together, which keeps the step's code in the processor's caches, and wakes a peer once for many sends.
class [[nodiscard]] TakeTurns {
 public:
  static bool await_ready() { return !EventLoop::current().has_ready_tasks(); }
  void await_suspend(std::coroutine_handle<> task) {
    waiter_.task = task;
    Loop::current().schedule(waiter_);
  }
  static void await_resume() {}

 private:
  Waiter waiter_;
};

inline TakeTurns take_turns() { return {}; }

/// A thread that runs one task on an EventLoop of its own. Destroying it cancels the task.
class LoopThread {
 public:
  explicit LoopThread(std::function<Task<>()> main);
  LoopThread(const LoopThread&) = delete;
  ~LoopThread();

  void post(std::function<void()> job) const { mailbox_->post(std::move(job)); }
  const std::shared_ptr<Mailbox>& mailbox() const { return mailbox_; }

 private:
  std::shared_ptr<Mailbox> mailbox_;
  std::function<void()> stop_;
  std::thread thread_;
};

}  // namespace backstop
