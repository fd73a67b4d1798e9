#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "policies/text/duration.hpp"

namespace backstop::test {

/// Who retries for the applications.
enum class Retrier {
  sdk,              // the OpenAI and Anthropic SDKs' defaults, with no proxy
  backstop,         // the same SDKs, each behind its own sidecar with the default policy
  backstop_shared,  // the same, with cool-downs shared as they are through Redis
};

enum class Trouble {
  outage,        // every request gets 500
  window_limit,  // demand is above a limit that resets every 10 s
  bucket_limit,  // demand is above a limit that refills steadily, with a hint of 1 s
};

struct FleetPlan {
  static constexpr Duration trouble_begins = 30s;
  static constexpr Duration trouble_ends = 90s;
  static constexpr Duration calls_end = 180s;

  Retrier retrier = Retrier::sdk;
  Trouble trouble = Trouble::outage;
  double calls_per_second = 2;  // of each application
  int applications = 1000;
  std::string defaults = "{}";  // of the sidecars' policy
};

struct FleetResult {
  long calls = 0;
  long successes = 0;
  long rate_limited = 0;                 // 429s that the vendor sent
  double trouble_requests_per_call = 0;  // during the trouble
  /// From the trouble's end until, for good, 99% of each second's new calls succeed at their first go.
  Duration recovery{};
  std::vector<double> load;  // requests in each second, over the usual
};

FleetResult simulate_fleet(const FleetPlan& plan, std::uint64_t seed);

}  // namespace backstop::test
