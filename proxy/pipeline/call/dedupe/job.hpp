#pragma once

#include <mutex>
#include <set>
#include <string>
#include <unordered_map>

namespace backstop {

/// The job that `run --resume` names. It tells identical requests apart by number, so that each stays its own sample.
class Job {
 public:
  /// The lowest number that no identical request has succeeded with, or holds. It is free again unless it is kept.
  class Number {
   public:
    Number(Job& job, const std::string& request);
    Number(const Number&) = delete;
    ~Number();

    std::size_t value() const { return value_; }
    void keep() { kept_ = true; }

   private:
    Job& job_;
    std::size_t request_;
    std::size_t value_;
    bool kept_ = false;
  };

  explicit Job(std::string name) : name_(std::move(name)) {}

  const std::string& name() const { return name_; }

 private:
  struct Numbers {
    std::size_t next = 0;
    std::set<std::size_t> freed;
  };

  std::string name_;
  std::mutex mutex_;
  std::unordered_map<std::size_t, Numbers> by_request_;
};

}  // namespace backstop
