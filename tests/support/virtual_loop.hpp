#pragma once

#include "proxy/async/loop.hpp"

namespace backstop::test {

/// A loop whose clock jumps to the next timer, so that an hour of waiting takes no time and always goes the same way.
class VirtualLoop final : public Loop {
 public:
  static constexpr TimePoint start{24h};

  explicit VirtualLoop(std::uint64_t seed = 1);
  ~VirtualLoop() override;

  TimePoint now() const override { return now_; }
  WallTime wall_now() const override { return WallTime{1'800'000'000s + (now_ - start)}; }

  /// Throws std::logic_error if the task waits for something that can never happen.
  template <class T>
  T run(Task<T> task) {
    task.start();
    while (!task.done()) {
      if (!step()) throw std::logic_error("a task waits for ever");
    }
    return task.result();
  }

  /// Runs until nothing is left to happen.
  void run_out();
  void pass(Duration time);

  /// Moves the clock while nothing runs, as when the process is stopped.
  void freeze(Duration time) { now_ += time; }

  /// Takes one turn, and gives whether there was anything to wait for.
  bool step();

 private:
  void task_failed(const std::exception& error) override { failure_ = error.what(); }

  TimePoint now_ = start;
  bool has_mail_ = false;
  std::string failure_;
};

}  // namespace backstop::test
