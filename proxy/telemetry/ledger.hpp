#pragma once

#include <algorithm>

#include "proxy/core/trace.hpp"

namespace backstop {

/// What all finished calls add up to.
struct Totals {
  long calls = 0;
  long failures = 0;
  long retries = 0;
  long replays = 0;  // calls that shared another's answer
  Duration waited{};

  void add(const Trace& trace) {
    ++calls;
    failures += trace.gave_up || trace.cut ? 1 : 0;
    retries += std::ranges::count(trace.attempts, AttemptRecord::Role::retry, &AttemptRecord::role);
    replays += trace.sharing == Sharing::none ? 0 : 1;
    for (const WaitRecord& wait : trace.waits) waited += wait.length;
  }
};

}  // namespace backstop
