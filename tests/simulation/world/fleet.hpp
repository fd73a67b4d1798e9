#pragma once

#include "tests/simulation/world/sdk_fleet.hpp"

namespace backstop::test {

enum class Trouble {
  outage,        // every request gets 500
  overload,      // every request gets 529
  window_limit,  // demand is above a limit that resets every 10 s
  bucket_limit,  // demand is above a limit that refills steadily, with a hint of 1 s
  some_500s,     // 10% of requests, at random
  some_429s,     // the same, with a hint of 1 s
  many_529s,     // 55%
  bad_request,   // each application has one call that always gets 500
};

struct FleetPlan {
  static constexpr Duration trouble_begins = 30s;
  static constexpr Duration trouble_ends = 90s;
  static constexpr Duration calls_end = 260s;

  Retrier retrier = Retrier::sdk;
  Trouble trouble = Trouble::outage;
  double calls_per_second = 2;  // of each application
  int applications = 1000;
  bool closed_loop = false;  // it has that many workers, which each make one call after another
};

struct FleetResult {
  // Of the calls that began during the trouble, bad requests aside.
  long calls = 0;
  long successes = 0;
  Delays delays;

  long rate_limited = 0;                 // 429s that the vendor sent
  double trouble_requests_per_call = 0;  // during the trouble
  /// From the trouble's end until, for good, 99% of each second's new calls succeed at their first go.
  Duration recovery{};
  std::vector<double> load;  // requests in each second, over the usual

  double success() const { return static_cast<double>(successes) / static_cast<double>(calls); }
};

FleetResult simulate_fleet(const FleetPlan& plan, std::uint64_t seed);

}  // namespace backstop::test
