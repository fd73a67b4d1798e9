#pragma once

#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <string>

namespace backstop::log {

/// Collects lines for a thread that writes them in batches. It must never be destroyed.
class Output {
 public:
  Output();

  void add(std::string_view line);

  /// Waits for the lines so far to be written, but not for ever. It takes the terminal to be free.
  void drain();

  std::atomic<int> descriptor = STDERR_FILENO;
  std::atomic<std::size_t> dropped = 0;
  std::atomic<bool> shares_terminal = false;

 private:
  [[noreturn]] void write_batches();
  void write_all(std::string_view bytes) const;

  std::mutex mutex_;
  std::string backlog_;
  bool writing_ = false;
  std::condition_variable changed_;
};

}  // namespace backstop::log
