#include "policies/retry/backoff.hpp"

#include "tests/unit/checks.hpp"

namespace backstop::test {
namespace {

std::vector<Duration> waits(Jitter jitter, double draw) {
  Backoff backoff({.max = 6s, .jitter = jitter});
  return {backoff.wait(0, draw), backoff.wait(1, draw), backoff.wait(2, draw), backoff.wait(3, draw)};
}

TEST(Backoff, WithoutJitterDoublesUpToItsMax) { EXPECT_THAT(waits(Jitter::none, 0.5), ElementsAre(1s, 2s, 4s, 6s)); }

TEST(Backoff, FullJitterDrawsFromZero) {
  EXPECT_THAT(waits(Jitter::full, 0.25), ElementsAre(250ms, 500ms, 1s, 1500ms));
}

TEST(Backoff, EqualJitterKeepsHalf) { EXPECT_THAT(waits(Jitter::equal, 0), ElementsAre(500ms, 1s, 2s, 3s)); }

TEST(Backoff, DecorrelatedJitterGrowsFromTheWaitBefore) {
  EXPECT_THAT(waits(Jitter::decorrelated, 0.5), ElementsAre(2s, 3500ms, 5750ms, 6s));
}

}  // namespace
}  // namespace backstop::test
