#pragma once

#include <thread>

#include "proxy/async/loop.hpp"
#include "proxy/async/signal.hpp"
#include "proxy/core/file_descriptor.hpp"

namespace backstop {

/// A Loop on the real clock and on Asio, whose handlers only queue tasks. The clock is read once for each turn.
class EventLoop final : public Loop {
 public:
  struct Io;

  /// Becomes the calling thread's loop.
  EventLoop();
  ~EventLoop() override;

  static EventLoop& current() { return static_cast<EventLoop&>(Loop::current()); }

  TimePoint now() const override { return turn_began_; }
  WallTime wall_now() const override { return std::chrono::system_clock::now(); }

  /// Runs until `main` ends, cancels what it left running, and gives its result.
  template <class T>
  T run(Task<T> main) {
    run_until_done(main);
    return main.result();
  }

  const std::shared_ptr<Io>& io() const { return io_; }

  using Loop::has_ready_tasks;

 private:
  void ring();
  void set_alarm();
  void run_until_done(AnyTask& main);
  void task_failed(const std::exception& error) override;

  std::shared_ptr<Io> io_;
  TimePoint alarm_time_ = never;
  TimePoint turn_began_;
  bool has_mail_ = false;
};

/// Ends when a descriptor that is no socket has something to read.
Task<> until_readable(int descriptor);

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
