#pragma once

#include "tests/simulation/world/sdk_fleet.hpp"

namespace backstop::test {

/// What an account's limit counts.
enum class Limited { requests, tokens };

/// How a sidecar can know of it.
enum class Told {
  headers,    // on every answer; a 429 has no wait hint
  by_policy,  // `pacing` states it
  hint,       // only by a 429's Retry-After
  nothing,    // only by a bare 429
};

/// Prompts of 200 to 40,000 tokens, 2,000 on average, whose answers take 1 to 20 s.
struct BatchPlan {
  static constexpr int requests_per_minute = 400;
  static constexpr int tokens_per_minute = 600'000;

  Retrier retrier = Retrier::backstop;
  Limited limited = Limited::requests;
  Told told = Told::headers;
  int sidecars = 1;
  int callers = 100;  // in all; with none, the prompts come at random, at 90% of the limit
  int prompts = 2000;
};

struct BatchResult {
  long failed = 0;
  long rate_limited = 0;           // 429s that the vendor sent
  long rate_limited_at_start = 0;  // in the first second, before any answer has come
  double limit_used = 0;           // of all that the account allowed, until the last request that it took
  Duration took{};
  Delays delays;
};

BatchResult simulate_batch(const BatchPlan& plan, std::uint64_t seed);

}  // namespace backstop::test
