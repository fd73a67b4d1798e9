#pragma once

#include <cstdint>

#include "tests/simulation/world/sdk_fleet.hpp"

namespace backstop::test {

/// What becomes of a pool's first member after a minute.
enum class MembersFate { lives, dies, is_spent };

/// Three accounts allow 200, 400 and 600 requests a minute, and say so in headers. An answer takes 1 to 10 s.
struct PoolPlan {
  Retrier retrier = Retrier::backstop;  // with no proxy, each replica takes the accounts in turn
  int replicas = 1;
  int callers = 0;  // of a batch of 10,000 prompts; with none, there are 1,000 conversations of ten turns
  MembersFate fate = MembersFate::lives;
};

struct PoolResult {
  long failed = 0;
  double limits_used = 0;       // of their sum
  double turns_at_home = 0;     // that reached the member which served the turn before
  double attempts_at_lost = 0;  // of those after its fate
};

PoolResult simulate_pool(const PoolPlan& plan, std::uint64_t seed);

}  // namespace backstop::test
