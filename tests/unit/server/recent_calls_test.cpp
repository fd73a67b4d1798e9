#include "proxy/telemetry/recent_calls.hpp"

#include "tests/unit/checks.hpp"

namespace backstop::test {
namespace {

TEST(RecentCalls, SlowAndFailedOnesOutlastAnyFloodOfOthers) {
  RecentCalls recent;
  recent.add({.id = "slow", .length = 35s, .status = 200});
  recent.add({.id = "failed", .status = 401, .gave_up = GaveUp::not_retryable});
  for (int i = 0; i < 1000; ++i) {
    recent.add({.id = "quick", .status = 200});
    for (const Duration wait : {10ms, 60'000ms})
      recent.add({.id = "queued", .length = wait, .waits = {{0s, wait}}, .status = 200});
  }
  for (const CallFilter& filter : {CallFilter{}, CallFilter{.only_trouble = true}}) {
    const std::vector<Trace> listed = recent.matching(filter, 100);
    EXPECT_EQ(listed.size(), 100);
    for (const char* id : {"slow", "failed"}) EXPECT_EQ(std::ranges::count(listed, id, &Trace::id), 1) << id;
  }
}

}  // namespace
}  // namespace backstop::test
