#pragma once

#include "tests/simulation/world/referee.hpp"

namespace backstop::test {

/// Runs two sidecars on one store through the faults that `seed` picks. The same seed always goes the same way.
Referee simulate_faults(std::uint64_t seed);

}  // namespace backstop::test
