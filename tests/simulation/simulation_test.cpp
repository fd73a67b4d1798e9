#include <map>

#include "tests/simulation/world/batch.hpp"
#include "tests/simulation/world/faults.hpp"
#include "tests/simulation/world/fleet.hpp"
#include "tests/simulation/world/pools.hpp"
#include "tests/simulation/world/random_load.hpp"
#include "tests/unit/checks.hpp"

namespace backstop::test {
namespace {

TEST(FaultSimulation, ThePromisesHoldUnderAThousandSeeds) {
  std::map<std::string, long> tally;
  for (std::uint64_t seed = 0; seed < 1000; ++seed) {
    const Referee referee = simulate_faults(seed);
    ASSERT_THAT(referee.broken, IsEmpty()) << "replay it with: ./dev faults 1 " << seed;
    for (const auto& [what, times] : referee.tally) tally[what] += times;
  }
  for (const auto* reached : {"whole", "cut", "left", "replayed", "rejoined", "fallback", "member", "out", "continued",
                              "injected", "deadline", "circuit_open", "cooling_down", "outage", "rate_limited",
                              "budget_exhausted", "not_repeatable", "key_conflict", "retry_after_over_cap"}) {
    EXPECT_GT(tally[reached], 15) << reached;
  }
}

TEST(FleetSimulation, AnOutageIsRiddenOutWithFewRequests) {
  const FleetResult direct = simulate_fleet({Retrier::sdk, Trouble::outage, 2, 10}, 1);
  const FleetResult proxied = simulate_fleet({Retrier::backstop, Trouble::outage, 2, 10}, 1);
  EXPECT_GT(direct.trouble_requests_per_call, 2.9);
  EXPECT_LT(direct.success(), 0.05);
  EXPECT_LT(proxied.trouble_requests_per_call, 1.15);
  EXPECT_GT(proxied.success(), 0.99);
}

TEST(FleetSimulation, BusyClientsSpareAVendorThatIsDown) {
  EXPECT_LT(simulate_fleet({Retrier::backstop, Trouble::outage, 10, 3}, 1).trouble_requests_per_call, 1.25);
}

TEST(FleetSimulation, PartialFailuresCostLittleTimeAndNoSuccess) {
  for (const Trouble trouble : {Trouble::some_500s, Trouble::some_429s, Trouble::many_529s, Trouble::bad_request}) {
    const FleetResult proxied = simulate_fleet({Retrier::backstop, trouble, 2, 8}, 1);
    EXPECT_GE(proxied.success(), simulate_fleet({Retrier::sdk, trouble, 2, 8}, 1).success());
    EXPECT_LT(proxied.delays.mean(), 1500ms);
  }
}

TEST(FleetSimulation, ASharedLimitDrawsFewer429sForMoreSuccesses) {
  for (const Trouble limit : {Trouble::window_limit, Trouble::bucket_limit}) {
    const FleetResult direct = simulate_fleet({Retrier::sdk, limit, 2, 20}, 1);
    const FleetResult proxied = simulate_fleet({Retrier::backstop, limit, 2, 20}, 1);
    EXPECT_LT(proxied.rate_limited, (limit == Trouble::window_limit ? 0.34 : 0.8) * direct.rate_limited);
    EXPECT_GT(proxied.success(), direct.success());
  }
}

TEST(BatchSimulation, AKnownLimitIsUsedInFullAndLosesNothing) {
  for (const Limited limited : {Limited::requests, Limited::tokens}) {
    EXPECT_GT(simulate_batch({Retrier::sdk, limited, Told::headers}, 1).failed, 50);
    for (const Told told : {Told::headers, Told::by_policy}) {
      const BatchResult result = simulate_batch({Retrier::backstop, limited, told}, 1);
      EXPECT_EQ(result.failed, 0);
      EXPECT_LE(result.rate_limited, 5);
      EXPECT_GT(result.limit_used, 0.95);
    }
  }
}

TEST(BatchSimulation, SidecarsThatShareAnAccountAllowForEachOther) {
  const BatchResult result = simulate_batch({Retrier::backstop, Limited::requests, Told::headers, 10, 300, 1200}, 1);
  EXPECT_EQ(result.failed, 0);
  EXPECT_LT(result.rate_limited, 100);
}

TEST(BatchSimulation, NothingWaitsAtNineTenthsOfTheLimit) {
  EXPECT_EQ(simulate_batch({Retrier::backstop, Limited::tokens, Told::headers, 3, 0, 1000}, 1).delays.quantile(1), 0s);
}

TEST(PoolSimulation, ABatchGetsTheSumOfTheLimits) {
  const PoolResult result = simulate_pool({.callers = 300}, 1);
  EXPECT_EQ(result.failed, 0);
  EXPECT_GT(result.limits_used, 0.95);
}

TEST(PoolSimulation, ConversationsStayAtHomeOnAnyReplica) {
  EXPECT_GT(simulate_pool({.replicas = 20}, 1).turns_at_home, 0.95);
  EXPECT_LT(simulate_pool({Retrier::sdk, 20}, 1).turns_at_home, 0.5);
}

TEST(PoolSimulation, ALostMemberFailsNoCallAndGetsFewAttempts) {
  for (const MembersFate fate : {MembersFate::dies, MembersFate::is_spent}) {
    const PoolResult result = simulate_pool({.replicas = 20, .fate = fate}, 1);
    EXPECT_EQ(result.failed, 0);
    EXPECT_LT(result.attempts_at_lost, 0.05);
  }
}

TEST(RandomVendors, NoneOfTheFirstIsIdled) {
  int slow = 0;
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    const Comparison found = compare_at_random(seed);
    EXPECT_GT(found.speed(), 0.8) << found.description;
    slow += found.speed() < 0.9 ? 1 : 0;
  }
  EXPECT_LE(slow, 3);
}

TEST(RandomVendors, ASlidingWindowIsNotTakenForAFixedOne) {
  const Comparison found = compare_at_random(962);
  EXPECT_TRUE(found.description.find("sliding window of 10s with headers") != std::string::npos);
  EXPECT_GT(found.speed(), 0.95);
}

TEST(BatchSimulation, ALimitThatIsNotToldIsUsedInFullToo) {
  for (const Told told : {Told::hint, Told::nothing}) {
    const BatchResult result = simulate_batch({Retrier::backstop, Limited::requests, told}, 1);
    EXPECT_LE(result.failed, 1);
    EXPECT_LT(result.rate_limited, 300);
    EXPECT_GT(result.limit_used, 0.95);
  }
}

}  // namespace
}  // namespace backstop::test
