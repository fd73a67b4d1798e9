#pragma once

#include <thread>

#include "proxy/async/loop.hpp"
#include "proxy/async/signal.hpp"
#include "proxy/core/file_descriptor.hpp"

namespace backstop {

/// Whether a descriptor may be ready in one direction. The loop sets it, and whoever finds it untrue clears it.
struct Readiness : UnlinkingHook {
  bool ready = false;
  Signal signal;

  void set() {
    ready = true;
    signal.notify();
  }

  Signal::Wait wait() { return signal.wait_unless(ready); }
};

/// A descriptor that the current loop watches for as long as this lives. That takes no system call for each wait.
class Watched {
 public:
  explicit Watched(FileDescriptor descriptor);
  Watched(const Watched&) = delete;
  ~Watched();

  int get() const { return descriptor_.get(); }

  Readiness input;
  Readiness output;
  bool has_ended = false;  // the peer has closed, so no further event will tell of what is still to be read

 private:
  FileDescriptor descriptor_;
  int poller_;
};

/// A Loop on the real clock and an edge-triggered epoll. Each turn polls once, reads the clock once, and runs the tasks
/// that are then ready.
class EventLoop final : public Loop {
 public:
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

  /// Clears it until the next turn, so that a peer that is always ready cannot keep the loop from everyone else.
  void put_off(Readiness& readiness) {
    readiness.ready = false;
    if (!readiness.is_linked()) put_off_.push_back(readiness);
  }

  using Loop::has_ready_tasks;

 private:
  friend class Watched;

  void ring();
  void poll();
  int set_alarm();
  void run_until_done(AnyTask& main);
  void task_failed(const std::exception& error) override;

  FileDescriptor poller_;
  FileDescriptor bell_;   // which other threads ring
  FileDescriptor alarm_;  // a timer, since one for each poll would cost more
  TimePoint alarm_time_ = never;
  TimePoint turn_began_;
  UnlinkingList<Readiness> put_off_;
  bool has_mail_ = false;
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
