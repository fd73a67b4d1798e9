// Whatever a vendor or an SDK says about time, it comes out positive and bounded, or not at all.
#include "policies/retry/verdict.hpp"
#include "policies/retry/wait_hint.hpp"
#include "policies/timeouts.hpp"
#include "tests/fuzz/fuzz.hpp"
#include "text/strings.hpp"

namespace backstop::test {

void fuzz(std::string_view input) {
  const auto first = before(input, '\n');
  const auto second = before(after(input, '\n'), '\n');
  const auto third = after(after(input, '\n'), '\n');
  for (const auto hint : {header_hint({first, second, third}, WallTime{1'800'000'000s}),
                          judge({429, input}, {}, WallTime{1'800'000'000s}).hint}) {
    require(!hint || (*hint > 0s && *hint <= longest_duration));
  }

  const TimeoutPolicy policy;
  const CallTimeouts timeouts = resolve_timeouts(policy, {std::nullopt, first, second, third});
  require(timeouts.attempt > 0s && timeouts.attempt <= policy.total);
  require(upstream_timeout(server_timeout_header, third, timeouts, 3s).value_or(10) >= 10);
}

}  // namespace backstop::test
