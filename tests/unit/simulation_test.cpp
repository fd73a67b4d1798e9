#include <map>

#include "tests/simulation/world/faults.hpp"
#include "tests/simulation/world/fleet.hpp"
#include "tests/unit/checks.hpp"

namespace backstop::test {
namespace {

TEST(FaultSimulation, ThePromisesHoldUnderThousandsOfSeeds) {
  std::map<std::string, long> tally;
  for (std::uint64_t seed = 0; seed < 3000; ++seed) {
    const Referee referee = simulate_faults(seed);
    ASSERT_THAT(referee.broken, IsEmpty()) << "replay it with: ./dev faults 1 " << seed;
    for (const auto& [what, times] : referee.tally) tally[what] += times;
  }
  for (const auto* reached :
       {"whole", "cut", "left", "replayed", "rejoined", "fallback", "continued", "deadline", "circuit_open",
        "cooling_down", "budget_exhausted", "not_repeatable", "retry_after_over_cap"}) {
    EXPECT_GT(tally[reached], 50) << reached;
  }
}

TEST(FaultSimulation, ASeedAlwaysGoesTheSameWay) {
  EXPECT_EQ(simulate_faults(7).tally, simulate_faults(7).tally);
  EXPECT_NE(simulate_faults(7).tally, simulate_faults(8).tally);
}

TEST(FleetSimulation, BusyClientsSpareAVendorThatIsDown) {
  EXPECT_GT(simulate_fleet({Retrier::sdk, Trouble::outage, 10, 3}, 1).trouble_requests_per_call, 2.9);
  EXPECT_LT(simulate_fleet({Retrier::backstop, Trouble::outage, 10, 3}, 1).trouble_requests_per_call, 1.25);
}

TEST(FleetSimulation, ASharedLimitSendsFiveTimesFewer429sForNoFewerSuccesses) {
  for (const Trouble limit : {Trouble::window_limit, Trouble::bucket_limit}) {
    const FleetResult direct = simulate_fleet({Retrier::sdk, limit, 2, 20}, 1);
    const FleetResult proxied = simulate_fleet({Retrier::backstop, limit, 2, 20}, 1);
    EXPECT_GT(direct.rate_limited, 5 * proxied.rate_limited);
    EXPECT_GE(proxied.successes * direct.calls, direct.successes * proxied.calls);
  }
}

}  // namespace
}  // namespace backstop::test
