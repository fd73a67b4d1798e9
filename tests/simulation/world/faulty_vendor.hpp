#pragma once

#include "tests/simulation/world/referee.hpp"

namespace backstop::test {

/// Answers a request well or, with the chance `fault_rate`, in one of the ways that real vendors fail.
Script faulty_answer(const Seen& seen, double fault_rate, Referee& referee);

}  // namespace backstop::test
