#include "proxy/async/loop.hpp"

#include <random>

#include "proxy/async/prefetch.hpp"

namespace backstop {

namespace {

/// A timer that is this late shows that the process was paused: stopped, frozen or starved.
constexpr Duration shortest_pause = 50ms;
constexpr Duration time_to_catch_up = 100ms;

constexpr std::size_t usual_frame = 768;

}  // namespace

void Mailbox::post(std::function<void()> job) {
  const std::scoped_lock lock(mutex_);
  if (!ring_) return;
  jobs_.push_back(std::move(job));
  if (jobs_.size() == 1) ring_();
}

void Mailbox::run_jobs(const std::function<void(const std::exception&)>& on_failure) {
  std::vector<std::function<void()>> jobs;
  {
    const std::scoped_lock lock(mutex_);
    jobs.swap(jobs_);
  }
  for (const auto& job : jobs) {
    try {
      job();
    } catch (const std::exception& error) {
      on_failure(error);
    }
  }
}

void Mailbox::close() {
  std::vector<std::function<void()>> dropped;  // destroyed after the lock is released, since a job may post
  const std::scoped_lock lock(mutex_);
  ring_ = nullptr;
  dropped.swap(jobs_);
}

struct Loop::Generator : std::mt19937_64 {
  using std::mt19937_64::mt19937_64;
};

/// A coroutine that frees itself when it ends, and is listed in its loop until then.
struct Loop::Spawned {
  struct promise_type {
    promise_type(Loop& loop, Task<>& /*task*/) {
      entry.task = std::coroutine_handle<promise_type>::from_promise(*this);
      loop.spawned_.push_back(entry);
    }

    static Spawned get_return_object() { return {}; }
    static std::suspend_never initial_suspend() { return {}; }
    static std::suspend_never final_suspend() noexcept { return {}; }
    static void return_void() {}
    static void unhandled_exception() { std::terminate(); }

    Waiter entry;
  };
};

Loop::Loop(std::uint64_t seed, std::function<void()> ring)
    : generator_(std::make_unique<Generator>(seed)),
      serial_(Generator(~seed)()),
      mailbox_(std::make_shared<Mailbox>(std::move(ring))) {}

Loop::~Loop() {
  if (is_current()) current_ = nullptr;
}

std::uint64_t Loop::random_bits() { return (*generator_)(); }

double Loop::draw() { return std::uniform_real_distribution<>()(*generator_); }

void Loop::spawn(Task<> task) { own(std::move(task)); }

Loop::Spawned Loop::own(Task<> task) {
  try {
    co_await task;
  } catch (const std::exception& error) {
    task_failed(error);
  }
}

void Loop::cancel_tasks() {
  while (!spawned_.empty()) spawned_.back().task.destroy();
}

void Loop::run_ready_tasks() {
  while (!ready_.empty()) {
    const auto task = ready_.front().task;
    ready_.pop_front();
    if (!ready_.empty()) prefetch(ready_.front().task.address(), usual_frame);
    task.resume();
  }
}

TimePoint Loop::next_timer() const {
  return timers_.empty() ? never : std::max(timers_held_until_, timers_.begin()->due_);
}

void Loop::fire_due_timers() {
  const TimePoint time = now();
  if (time < next_timer()) return;
  // After a pause, answers that came in time may be waiting in their sockets, so those are read first. No timer is held
  // twice, or a loop that is always late would fire none.
  const TimePoint due = timers_.begin()->due_;
  if (time >= due + shortest_pause && due > timers_held_until_) timers_held_until_ = time + time_to_catch_up;
  for (; next_timer() <= time; timers_.erase(timers_.begin())) schedule(timers_.begin()->waiter_);
}

void Timer::await_suspend(std::coroutine_handle<> task) {
  waiter_.task = task;
  if (due_ == never) return;
  due_ = std::max(due_, now());  // or one that is set late would look like a pause
  Loop::current().timers_.insert(*this);
}

void Timer::await_resume() {
  unlink();
  waiter_.unlink();
}

}  // namespace backstop
