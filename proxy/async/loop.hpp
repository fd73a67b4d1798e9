#pragma once

#include <boost/intrusive/list.hpp>
#include <boost/intrusive/set.hpp>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "proxy/async/task.hpp"
#include "text/duration.hpp"

namespace backstop {

using Unlinks = boost::intrusive::link_mode<boost::intrusive::auto_unlink>;
using UnlinkingHook = boost::intrusive::list_base_hook<Unlinks>;
using SortedHook = boost::intrusive::set_base_hook<Unlinks>;

template <class T>
using UnlinkingList = boost::intrusive::list<T, boost::intrusive::constant_time_size<false>>;

/// A suspended task's place in a queue. It leaves the queue by itself when the task is cancelled.
struct Waiter : UnlinkingHook {
  std::coroutine_handle<> task;
};

/// Resumes a task at a point in time. Awaiting it is a sleep.
class [[nodiscard]] Timer : public SortedHook {
 public:
  explicit Timer(TimePoint due) : due_(due) {}
  Timer(const Timer&) = delete;

  static bool await_ready() { return false; }
  void await_suspend(std::coroutine_handle<> task);
  void await_resume();

  bool operator<(const Timer& other) const { return due_ < other.due_; }

 private:
  friend class Loop;

  TimePoint due_;
  Waiter waiter_;
};

/// How other threads reach a loop. It outlives the loop, and then drops what is posted.
class Mailbox {
 public:
  explicit Mailbox(std::function<void()> ring) : ring_(std::move(ring)) {}

  void post(std::function<void()> job);
  /// One that throws keeps no other from running.
  void run_jobs(const std::function<void(const std::exception&)>& on_failure);
  void close();

 private:
  std::mutex mutex_;
  std::vector<std::function<void()>> jobs_;
  std::function<void()> ring_;
};

/// One thread's tasks, timers, clock and randomness. Tasks know time only through their loop, so a test can
/// run the whole pipeline on a virtual clock. Only the loop resumes a task that waits: waking one just queues it.
class Loop {
 public:
  Loop(const Loop&) = delete;
  virtual ~Loop();

  /// The loop of the calling thread.
  static Loop& current() { return *current_; }
  bool is_current() const { return this == current_; }

  virtual TimePoint now() const = 0;
  virtual WallTime wall_now() const = 0;

  /// Whether a deadline has passed. After a pause of the process, none has until what came meanwhile has been read.
  bool has_passed(TimePoint deadline) const {
    const TimePoint time = now();
    return time >= deadline && time >= timers_held_until_;
  }

  std::uint64_t random_bits();

  /// Counts upwards from a random start.
  std::uint64_t next_serial() { return ++serial_; }

  /// Uniform in [0, 1).
  double draw();

  /// Starts a task that belongs to the loop until it ends. An exception from it goes to task_failed().
  void spawn(Task<> task);
  bool has_tasks() const { return !spawned_.empty(); }
  void cancel_tasks();

  void schedule(Waiter& waiter) { ready_.push_back(waiter); }
  const std::shared_ptr<Mailbox>& mailbox() const { return mailbox_; }

 protected:
  /// `ring` is called from any thread when the mailbox has jobs.
  Loop(std::uint64_t seed, std::function<void()> ring);

  void make_current() { current_ = this; }
  bool has_ready_tasks() const { return !ready_.empty(); }
  void run_ready_tasks();
  void fire_due_timers();

  /// No timer is due before this.
  TimePoint next_timer() const;
  virtual void task_failed(const std::exception& error) = 0;

 private:
  friend class Timer;
  struct Spawned;
  struct Generator;

  Spawned own(Task<> task);

  static inline thread_local Loop* current_ = nullptr;

  BlockCache::Use block_cache_;
  std::unique_ptr<Generator> generator_;
  std::uint64_t serial_;
  std::shared_ptr<Mailbox> mailbox_;
  boost::intrusive::multiset<Timer, boost::intrusive::constant_time_size<false>> timers_;
  TimePoint timers_held_until_;
  UnlinkingList<Waiter> ready_;
  UnlinkingList<Waiter> spawned_;
};

inline TimePoint now() { return Loop::current().now(); }

inline Timer sleep_until(TimePoint due) { return Timer(due); }
inline Timer sleep_for(Duration length) { return Timer(now() + length); }

/// Waits for a task until a deadline, and gives whether it is done. If not, it goes on while its owner keeps it.
class [[nodiscard]] DoneBy {
 public:
  DoneBy(AnyTask& task, TimePoint deadline) : task_(task), timer_(deadline) {}
  DoneBy(const DoneBy&) = delete;
  ~DoneBy() { task_.forget_waiter(); }

  bool await_ready() { return task_.start(); }
  void await_suspend(std::coroutine_handle<> waiter) {
    task_.resume_when_done(waiter);
    timer_.await_suspend(waiter);
  }
  bool await_resume() {
    task_.forget_waiter();
    timer_.await_resume();
    return task_.done();
  }

 private:
  AnyTask& task_;
  Timer timer_;
};

inline DoneBy done_by(AnyTask& task, TimePoint deadline) { return {task, deadline}; }

/// The task's result, or nothing if the deadline cancelled it.
template <class T>
Task<std::optional<T>> within(TimePoint deadline, Task<T> task) {
  const bool done = co_await done_by(task, deadline);
  if (!done) co_return std::nullopt;
  co_return task.result();
}

}  // namespace backstop
