// Usage: simulate_vendors [COUNT [FIRST_SEED]]. Prints one JSON line for each random vendor and load.
#include <fmt/format.h>

#include "tests/simulation/world/random_load.hpp"
#include "text/strings.hpp"

int main(int argc, char** argv) {
  using namespace backstop;
  const auto count = parse_number<std::uint64_t>(argc > 1 ? argv[1] : "1000");
  const auto first = parse_number<std::uint64_t>(argc > 2 ? argv[2] : "0");
  if (!count || !first) return 2;
  for (std::uint64_t seed = *first; seed < *first + *count; ++seed) {
    const test::Comparison found = test::compare_at_random(seed);
    fmt::print(R"({{"seed":{},"speed":{:.3f},"lost":[{},{}],"requests":[{},{}],"limit":"{}","case":"{}"}})"
               "\n",
               seed, found.speed(), found.direct.lost, found.proxied.lost, found.direct.requests,
               found.proxied.requests, found.limit, found.description);
  }
}
