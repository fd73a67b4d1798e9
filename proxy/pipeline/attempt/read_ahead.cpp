#include "proxy/pipeline/attempt/read_ahead.hpp"

#include "proxy/async/loop.hpp"

namespace backstop {
namespace {

class PrefixedBody final : public Body {
 public:
  PrefixedBody(std::string prefix, Progress progress, std::unique_ptr<Body> rest)
      : prefix_(std::move(prefix)), progress_(progress), rest_(std::move(rest)) {}

  Task<Progress> read(std::string& out) override { return prefix_.empty() ? rest_->read(out) : read_prefix(out); }

 private:
  Task<Progress> read_prefix(std::string& out) {
    std::string prefix = std::move(prefix_);
    prefix_.clear();
    if (out.empty()) out.swap(prefix);
    out += prefix;
    co_return progress_;
  }

  std::string prefix_;
  Progress progress_;
  std::unique_ptr<Body> rest_;
};

}  // namespace

void put_back(Response& response, std::string bytes, Progress progress) {
  if (progress.flow == Progress::end || progress.flow == Progress::spoiled) {
    response.body = std::move(bytes);
    response.stream.reset();
  } else if (!bytes.empty()) {
    response.stream = std::make_unique<PrefixedBody>(std::move(bytes), progress, std::move(response.stream));
  }
}

Task<Progress> gather(Response& response, TimePoint limit) {
  std::string bytes;
  Progress progress;
  MemoryLease lease(answer_memory);
  const std::uint64_t expected = response.stream_length.value_or(0);
  if (expected > largest_held || !lease.cover(expected)) co_return progress;
  bytes.reserve(expected);
  while (progress.goes_on() && bytes.size() <= largest_held && lease.cover(bytes.size())) {
    auto reading = response.stream->read(bytes);
    const bool done = co_await done_by(reading, limit);
    if (!done) break;
    progress = reading.result();
  }
  put_back(response, std::move(bytes), progress);
  co_return progress;
}

}  // namespace backstop
