// Usage: simulate_fleet [APPLICATIONS [SEED [WORDS]]]. Prints one JSON line for each retrier in each scenario whose
// name has those words.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "tests/simulation/world/batch.hpp"
#include "tests/simulation/world/fleet.hpp"
#include "tests/simulation/world/pools.hpp"
#include "text/strings.hpp"

namespace backstop::test {
namespace {

struct FleetScenario {
  std::string_view name;
  Trouble trouble;
  double calls_per_second = 2;
  bool closed_loop = false;
};

constexpr auto fleet_scenarios = std::to_array<FleetScenario>({
    {"Outage, 10 calls/s each", Trouble::outage, 10},
    {"Outage, 2 calls/s each", Trouble::outage},
    {"Outage, 0.1 calls/s each", Trouble::outage, 0.1},
    {"Outage, 4 workers each", Trouble::outage, 4, true},
    {"Outage of 529s", Trouble::overload},
    {"Limit in 10 s windows", Trouble::window_limit},
    {"Limit as a token bucket", Trouble::bucket_limit},
    {"10% 500s", Trouble::some_500s},
    {"10% 429s with a hint", Trouble::some_429s},
    {"55% 529s", Trouble::many_529s},
    {"One bad request each", Trouble::bad_request},
});

struct BatchScenario {
  std::string_view name;
  Told told;
  int sidecars = 1;
  int callers = 100;
};

constexpr auto batch_scenarios = std::to_array<BatchScenario>({
    {"Headers, 1 sidecar, 100 callers", Told::headers},
    {"Headers, 10 sidecars, 500 callers", Told::headers, 10, 500},
    {"Headers, 200 sidecars, 500 callers", Told::headers, 200, 500},
    {"Limit stated in `pacing`", Told::by_policy},
    {"Only `Retry-After`", Told::hint},
    {"Only a bare 429", Told::nothing},
    {"At 90% of the limit, 1 sidecar", Told::headers, 1, 0},
    {"At 90% of the limit, 10 sidecars", Told::headers, 10, 0},
});

constexpr auto pool_scenarios = std::to_array<std::pair<std::string_view, PoolPlan>>({
    {"Pool: a batch, 300 callers", {.callers = 300}},
    {"Pool: conversations, 20 replicas", {.replicas = 20}},
    {"Pool: a member dies, 1 replica", {.fate = MembersFate::dies}},
    {"Pool: a member dies, 20 replicas", {.replicas = 20, .fate = MembersFate::dies}},
    {"Pool: a quota is spent, 20 replicas", {.replicas = 20, .fate = MembersFate::is_spent}},
});

void report(std::string_view scenario, PoolPlan plan, Retrier retrier, std::uint64_t seed) {
  plan.retrier = retrier;
  const PoolResult result = simulate_pool(plan, seed);
  fmt::print(
      R"({{"scenario":"{}","retrier":"{}","failed":{},"limits_used":{},"turns_at_home":{},"attempts_at_lost":{}}})"
      "\n",
      scenario, retrier == Retrier::sdk ? "Round robin" : "Backstop", result.failed, result.limits_used,
      result.turns_at_home, result.attempts_at_lost);
}

std::string common_fields(std::string_view scenario, Retrier retrier, long rate_limited, const Delays& delays) {
  constexpr std::array retriers{"SDKs", "Backstop", "Backstop, Redis"};
  return fmt::format(
      R"("scenario":"{}","retrier":"{}","rate_limited":{},"mean_delay":{},"p99_delay":{},"longest_delay":{})", scenario,
      retriers.at(static_cast<std::size_t>(retrier)), rate_limited, to_seconds(delays.mean()),
      to_seconds(delays.quantile(0.99)), to_seconds(delays.quantile(1)));
}

void report(const FleetScenario& scenario, Retrier retrier, int applications, std::uint64_t seed) {
  const FleetResult result =
      simulate_fleet({retrier, scenario.trouble, scenario.calls_per_second, applications, scenario.closed_loop}, seed);
  fmt::print(R"({{{},"success":{},"requests_per_call":{},"peak_load":{},"recovery":{},"load":[{:.2f}]}})"
             "\n",
             common_fields(scenario.name, retrier, result.rate_limited, result.delays), result.success(),
             result.trouble_requests_per_call, *std::ranges::max_element(result.load), result.recovery / 1s,
             fmt::join(result.load, ","));
}

void report(const BatchScenario& scenario, Limited limited, Retrier retrier, std::uint64_t seed) {
  const BatchResult result =
      simulate_batch({retrier, limited, scenario.told, scenario.sidecars, scenario.callers}, seed);
  fmt::print(R"({{{},"limited":"{}","at_start":{},"failed":{},"limit_used":{},"took":{}}})"
             "\n",
             common_fields(scenario.name, retrier, result.rate_limited, result.delays),
             limited == Limited::tokens ? "tokens" : "requests", result.rate_limited_at_start, result.failed,
             result.limit_used, result.took / 1s);
}

}  // namespace
}  // namespace backstop::test

int main(int argc, char** argv) {
  using namespace backstop::test;
  const auto applications = backstop::parse_number<int>(argc > 1 ? argv[1] : "1000");
  const auto seed = backstop::parse_number<std::uint64_t>(argc > 2 ? argv[2] : "1");
  const std::string_view words = argc > 3 ? argv[3] : "";
  if (!applications || !seed) return 2;
  backstop::memory_pool.capacity = 1024 * backstop::gib;  // each sidecar would have its own

  for (const BatchScenario& scenario : batch_scenarios) {
    if (!backstop::contains(scenario.name, words)) continue;
    for (const Limited limited : {Limited::requests, Limited::tokens}) {
      for (const Retrier retrier : {Retrier::sdk, Retrier::backstop}) report(scenario, limited, retrier, *seed);
    }
  }
  for (const auto& [name, plan] : pool_scenarios) {
    if (!backstop::contains(name, words)) continue;
    for (const Retrier retrier : {Retrier::sdk, Retrier::backstop}) report(name, plan, retrier, *seed);
  }
  for (const FleetScenario& scenario : fleet_scenarios) {
    if (!backstop::contains(scenario.name, words)) continue;
    for (const Retrier retrier : {Retrier::sdk, Retrier::backstop}) report(scenario, retrier, *applications, *seed);
    const bool is_limit = scenario.trouble == Trouble::window_limit || scenario.trouble == Trouble::bucket_limit;
    if (is_limit) report(scenario, Retrier::backstop_shared, *applications, *seed);
  }
}
