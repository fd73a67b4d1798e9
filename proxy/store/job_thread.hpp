#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "proxy/telemetry/log.hpp"

namespace backstop {

/// A thread for work that blocks. Whatever queues up while it handles one batch makes the next. Destroying it finishes
/// what is queued.
template <class Job>
class JobThread {
 public:
  explicit JobThread(std::function<void(const std::vector<Job>&)> handle)
      : thread_([this, handle = std::move(handle)] { serve(handle); }) {}
  JobThread(const JobThread&) = delete;

  ~JobThread() {
    {
      const std::scoped_lock lock(mutex_);
      is_stopping_ = true;
    }
    changed_.notify_one();
    thread_.join();
  }

  void submit(Job job) {
    {
      const std::scoped_lock lock(mutex_);
      jobs_.push_back(std::move(job));
    }
    changed_.notify_one();
  }

  std::size_t backlog() {
    const std::scoped_lock lock(mutex_);
    return jobs_.size();
  }

 private:
  void serve(const std::function<void(const std::vector<Job>&)>& handle) {
    for (std::vector<Job> batch;; batch.clear()) {
      {
        std::unique_lock lock(mutex_);
        changed_.wait(lock, [this] { return is_stopping_ || !jobs_.empty(); });
        if (jobs_.empty()) return;
        batch.swap(jobs_);
      }
      log::failure_of("the store's work", [&] { handle(batch); });
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Job> jobs_;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace backstop
