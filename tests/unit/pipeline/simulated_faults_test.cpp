// A few seeds under the sanitizers. tests/simulation/ runs many more, at full speed.

#include "tests/simulation/world/faults.hpp"
#include "tests/unit/checks.hpp"

namespace backstop::test {
namespace {

TEST(FaultSimulation, ThePromisesHoldUnderAHundredSeeds) {
  for (std::uint64_t seed = 1000; seed < 1100; ++seed)
    ASSERT_THAT(simulate_faults(seed).broken, IsEmpty()) << "replay it with: ./dev faults 1 " << seed;
}

TEST(FaultSimulation, ASeedAlwaysGoesTheSameWay) {
  EXPECT_EQ(simulate_faults(7).tally, simulate_faults(7).tally);
  EXPECT_NE(simulate_faults(7).tally, simulate_faults(8).tally);
}

}  // namespace
}  // namespace backstop::test
