#include "proxy/pipeline/call/dedupe/job.hpp"

namespace backstop {

Job::Number::Number(Job& job, const std::string& request) : job_(job), request_(std::hash<std::string>()(request)) {
  const std::scoped_lock lock(job_.mutex_);
  Numbers& numbers = job_.by_request_[request_];
  value_ = numbers.freed.empty() ? numbers.next++ : numbers.freed.extract(numbers.freed.begin()).value();
}

Job::Number::~Number() {
  if (kept_) return;
  const std::scoped_lock lock(job_.mutex_);
  job_.by_request_[request_].freed.insert(value_);
}

}  // namespace backstop
