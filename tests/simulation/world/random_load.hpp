#pragma once

#include <cstdint>
#include <string>

namespace backstop::test {

/// A random load on a random vendor, direct and through Backstop.
struct Comparison {
  struct Side {
    double work = 0;  // that was done in the time: calls, or under a limit on tokens, prompts of the usual size
    long lost = 0;
    long requests = 0;
  };

  std::string_view limit;
  std::string description;
  Side direct;
  Side proxied;

  double speed() const { return proxied.work / direct.work; }
};

Comparison compare_at_random(std::uint64_t seed);

}  // namespace backstop::test
