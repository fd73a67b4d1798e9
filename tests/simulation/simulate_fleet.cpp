// Usage: simulate_fleet [APPLICATIONS]. Prints one JSON line for each kind of trouble and each retrier.
#include <fmt/ranges.h>

#include "policies/text/strings.hpp"
#include "tests/simulation/world/fleet.hpp"

namespace backstop::test {
namespace {

struct Scenario {
  std::string_view name;
  Trouble trouble;
  double calls_per_second;
};

struct Contender {
  std::string_view name;
  Retrier retrier;
  std::string_view defaults = "{}";
};

constexpr std::array scenarios{
    Scenario{"Outage, 10 calls/s each", Trouble::outage, 10},
    Scenario{"Outage, 2 calls/s each", Trouble::outage, 2},
    Scenario{"Limit in 10 s windows", Trouble::window_limit, 2},
    Scenario{"Limit as a token bucket", Trouble::bucket_limit, 2},
};

constexpr std::array contenders{
    Contender{"SDK defaults", Retrier::sdk},
    Contender{"Backstop", Retrier::backstop},
    Contender{"Backstop, Redis", Retrier::backstop_shared},
    Contender{"Backstop, fleet policy", Retrier::backstop,
              "{retry: {budget: {min_per_second: 1}}, breaker: {window: 10s}}"},
};

void report(const Scenario& scenario, const Contender& contender, int applications) {
  const FleetResult result = simulate_fleet(
      {contender.retrier, scenario.trouble, scenario.calls_per_second, applications, std::string(contender.defaults)},
      1);
  fmt::print(R"({{"scenario":"{}","contender":"{}","success":{:.4f},"rate_limited":{},"requests_per_call":{:.2f},)"
             R"("peak_load":{:.1f},"recovery":{},"load":[{:.2f}]}})"
             "\n",
             scenario.name, contender.name, static_cast<double>(result.successes) / static_cast<double>(result.calls),
             result.rate_limited, result.trouble_requests_per_call, *std::ranges::max_element(result.load),
             result.recovery / 1s, fmt::join(result.load, ","));
}

}  // namespace
}  // namespace backstop::test

int main(int argc, char** argv) {
  using namespace backstop::test;
  const auto applications = backstop::parse_number<int>(argc > 1 ? argv[1] : "1000");
  if (!applications) return 2;
  for (const Scenario& scenario : scenarios) {
    for (const Contender& contender : contenders) report(scenario, contender, *applications);
  }
}
