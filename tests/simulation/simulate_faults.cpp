// Usage: simulate_faults [COUNT [FIRST_SEED]]. To replay a seed: simulate_faults 1 SEED.
#include <fmt/ranges.h>

#include <map>

#include "tests/simulation/world/faults.hpp"
#include "text/strings.hpp"

int main(int argc, char** argv) {
  using namespace backstop;
  const auto count = parse_number<std::uint64_t>(argc > 1 ? argv[1] : "1000000");
  const auto first = parse_number<std::uint64_t>(argc > 2 ? argv[2] : "0");
  if (!count || !first) return 2;

  std::map<std::string, long> tally;
  int failed = 0;
  std::uint64_t seed = *first;
  for (; seed < *first + *count && failed < 10; ++seed) {
    const test::Referee referee = test::simulate_faults(seed);
    for (const auto& [what, times] : referee.tally) tally[what] += times;
    for (const std::string& promise : referee.broken) fmt::print("seed {} {}\n", seed, promise);
    failed += referee.broken.empty() ? 0 : 1;
  }
  fmt::print("{} seeds, {} failed. Seen: {}\n", seed - *first, failed, tally);
  return failed == 0 ? 0 : 1;
}
