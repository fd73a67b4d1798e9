#pragma once

#include "proxy/telemetry/call_log.hpp"
#include "tests/unit/pipeline/pipeline_test.hpp"

namespace backstop::test {

class GateTest : public PipelineTest {
 protected:
  static Request numbered(int number, const std::vector<Headers::Field>& headers = {}, const std::string& path = chat) {
    return post(path, fmt::format(R"({{"model":"m","seed":{}}})", number), headers);
  }

  /// Begins that many different calls, with a gap after each.
  std::vector<Task<Reply>> begin_calls(int count, Duration gap = 0s, const std::string& path = chat) {
    std::vector<Task<Reply>> calls;
    for (int i = 0; i < count; ++i) {
      calls.push_back(begin(numbered(++begun_, {}, path)));
      loop.pass(gap);
    }
    return calls;
  }

  std::vector<Reply> finish(std::vector<Task<Reply>> calls) {
    std::vector<Reply> replies;
    replies.reserve(calls.size());
    for (auto& each : calls) replies.push_back(loop.run(std::move(each)));
    return replies;
  }

  /// The primary answers `status` for that long, and a fallback always answers `fallbacks`.
  void fail_for(Duration length, int status = 500, int fallbacks = 200) {
    vendor.decide = [this, end = now() + length, status, fallbacks](const Seen& seen) {
      vendor.seen.push_back(seen);
      return json(seen.host != "primary" ? fallbacks : now() < end ? status : 200).after(10ms);
    };
  }

  long requests_at(std::string_view host) const { return std::ranges::count(vendor.seen, host, &Seen::host); }
  static auto all_are(int status) { return ::testing::Each(::testing::Field(&Reply::status, status)); }

 private:
  int begun_ = 1000;
};

}  // namespace backstop::test
