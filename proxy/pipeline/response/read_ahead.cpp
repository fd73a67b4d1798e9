#include "proxy/pipeline/response/read_ahead.hpp"

#include "proxy/async/loop.hpp"

namespace backstop {
namespace {

class PrefixedBody final : public Body {
 public:
  PrefixedBody(HeldBytes prefix, Progress progress, std::unique_ptr<Body> rest)
      : prefix_(std::move(prefix)), progress_(progress), rest_(std::move(rest)) {}

  Task<Progress> read(std::string& out) override { return prefix_.text.empty() ? rest_->read(out) : read_prefix(out); }

 private:
  Task<Progress> read_prefix(std::string& out) {
    std::string prefix = std::exchange(prefix_, {}).text;
    if (out.empty()) out.swap(prefix);
    out += prefix;
    co_return progress_;
  }

  HeldBytes prefix_;
  Progress progress_;
  std::unique_ptr<Body> rest_;
};

}  // namespace

void put_back(Response& response, HeldBytes bytes, Progress progress) {
  bytes.lease.hold(bytes.text.size());
  if (progress.flow == Progress::end || progress.flow == Progress::spoiled) {
    response.body = std::move(bytes.text);
    response.lease = std::move(bytes.lease);
    response.usage = progress.usage;
    response.stream.reset();
  } else if (!bytes.text.empty()) {
    response.stream = std::make_unique<PrefixedBody>(std::move(bytes), progress, std::move(response.stream));
  }
}

Task<Progress> gather(Response& response, TimePoint limit, std::function<bool(std::string_view)> must_stay_a_stream) {
  HeldBytes bytes;
  Progress progress;
  const std::uint64_t expected = response.stream_length.value_or(0);
  if (!bytes.may_reach(expected)) co_return progress;
  bytes.text.reserve(expected);
  while (progress.goes_on() && bytes.may_reach(bytes.text.size())) {
    auto reading = response.stream->read(bytes.text);
    const bool done = co_await done_by(reading, limit);
    if (!done) break;
    progress = reading.result();
    if (!must_stay_a_stream || !must_stay_a_stream(bytes.text)) continue;
    progress = {};  // its next read tells again how it ended
    break;
  }
  put_back(response, std::move(bytes), progress);
  co_return progress;
}

}  // namespace backstop
