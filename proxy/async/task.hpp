#pragma once

#include <coroutine>
#include <exception>
#include <memory>
#include <optional>
#include <utility>

#include "proxy/async/block_cache.hpp"

namespace backstop {

/// The part of a Task that does not depend on its result.
///
/// A task starts when it is first awaited, and destroying it cancels it: its frame unwinds, and with it every
/// task, timer and connection that it was waiting on. That is the only kind of cancellation there is.
class AnyTask {
 public:
  struct Promise {
    struct Finish : std::suspend_always {
      template <class P>
      std::coroutine_handle<> await_suspend(std::coroutine_handle<P> self) noexcept {
        const auto next = std::exchange(self.promise().continuation, nullptr);
        return next ? next : std::noop_coroutine();
      }
    };

    // Without these, g++ 12 frees a frame without its size, and the cache cannot keep it.
    static void* operator new(std::size_t size) { return BlockCache::of_this_thread().allocate(size); }
    static void operator delete(void* frame, std::size_t size) { BlockCache::of_this_thread().release(frame, size); }

    static std::suspend_always initial_suspend() noexcept { return {}; }
    static Finish final_suspend() noexcept { return {}; }
    void unhandled_exception() { error = std::current_exception(); }

    std::coroutine_handle<> continuation;
    std::exception_ptr error;
    bool started = false;
  };

  AnyTask() = default;
  AnyTask(AnyTask&& other) noexcept : frame_(std::exchange(other.frame_, nullptr)), promise_(other.promise_) {}
  AnyTask& operator=(AnyTask&& other) noexcept {
    const AnyTask cancelled(std::move(*this));
    frame_ = std::exchange(other.frame_, nullptr);
    promise_ = other.promise_;
    return *this;
  }
  ~AnyTask() {
    if (frame_) frame_.destroy();
  }

  explicit operator bool() const { return static_cast<bool>(frame_); }
  bool done() const { return frame_.done(); }

  /// Runs the task up to its first wait, unless it has started already. Gives done().
  bool start() {
    if (!std::exchange(promise_->started, true)) frame_.resume();
    return done();
  }

  void resume_when_done(std::coroutine_handle<> waiter) { promise_->continuation = waiter; }
  void forget_waiter() { promise_->continuation = nullptr; }

 protected:
  AnyTask(std::coroutine_handle<> frame, Promise* promise) : frame_(frame), promise_(promise) {}
  Promise& promise() const { return *promise_; }

 private:
  std::coroutine_handle<> frame_;
  Promise* promise_ = nullptr;
};

/// A large result has a block of its own. A task may return the box that another gave it, so that a response passes
/// through every layer without being moved, and takes no room in their frames.
template <class T>
struct TaskResult : AnyTask::Promise {
  static constexpr bool is_boxed = sizeof(T) > 256;
  using Box = std::conditional_t<is_boxed, std::unique_ptr<T>, std::optional<T>>;

  void return_value(T&& result) { put(std::move(result)); }
  void return_value(const T& result) { put(result); }
  void return_value(Box&& passed_on) requires is_boxed { box = std::move(passed_on); }

  template <class Part>
  void return_value(Part&& part) requires(
      std::is_convertible_v<Part, T>&& std::is_class_v<std::remove_reference_t<Part>>) {
    put(std::forward<Part>(part));
  }

  template <class Part>
  void put(Part&& part) {
    if constexpr (is_boxed) {
      box = std::make_unique<T>(std::forward<Part>(part));
    } else {
      box.emplace(std::forward<Part>(part));
    }
  }

  T take() { return std::move(*box); }

  Box box;
};

template <>
struct TaskResult<void> : AnyTask::Promise {
  static void return_void() {}
  static void take() {}
};

template <class T = void>
class [[nodiscard]] Task : public AnyTask {
 public:
  struct promise_type : TaskResult<T> {
    Task get_return_object() { return Task(*this); }
  };

  class Awaiter {
   public:
    explicit Awaiter(Task& task) : task_(task) {}
    Awaiter(const Awaiter&) = delete;
    ~Awaiter() { task_.forget_waiter(); }  // the task may outlive a waiter that was cancelled

    bool await_ready() { return task_.start(); }
    void await_suspend(std::coroutine_handle<> waiter) { task_.resume_when_done(waiter); }
    T await_resume() { return task_.result(); }

   protected:
    Task& task_;
  };

  struct BoxAwaiter : Awaiter {
    explicit BoxAwaiter(Task& task) : Awaiter(task) {}
    auto await_resume() { return this->task_.boxed_result(); }
  };

  Task() = default;

  Awaiter operator co_await() { return Awaiter(*this); }

  /// Awaiting this gives the result in its box.
  BoxAwaiter boxed() { return BoxAwaiter(*this); }

  /// Takes the result of a task that is done.
  T result() { return succeeded().take(); }
  auto boxed_result() { return std::move(succeeded().box); }

 private:
  promise_type& succeeded() {
    if (promise().error) std::rethrow_exception(promise().error);
    return static_cast<promise_type&>(promise());
  }

  explicit Task(promise_type& promise)
      : AnyTask(std::coroutine_handle<promise_type>::from_promise(promise), &promise) {}
};

/// Waits until one of two tasks is done. The other goes on for as long as its owner keeps it.
class [[nodiscard]] Either {
 public:
  Either(AnyTask& first, AnyTask& second) : first_(first), second_(second) {}
  Either(const Either&) = delete;
  ~Either() { await_resume(); }

  bool await_ready() { return first_.start() || second_.start(); }
  void await_suspend(std::coroutine_handle<> waiter) {
    first_.resume_when_done(waiter);
    second_.resume_when_done(waiter);
  }
  void await_resume() {
    first_.forget_waiter();
    second_.forget_waiter();
  }

 private:
  AnyTask& first_;
  AnyTask& second_;
};

inline Either either(AnyTask& first, AnyTask& second) { return {first, second}; }

/// A task whose result is known already.
template <class T>
Task<T> ready(T value) {
  co_return std::move(value);
}

/// Runs an action when its scope ends, which in a task includes being cancelled.
template <class Action>
class OnExit {
 public:
  explicit OnExit(Action action) : action_(std::move(action)) {}
  OnExit(const OnExit&) = delete;
  ~OnExit() { action_(); }

 private:
  Action action_;
};

}  // namespace backstop
