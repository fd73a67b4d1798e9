#pragma once

#include "proxy/core/call.hpp"

namespace backstop {

// The lines of log.level: debug, which are written while a call runs.

/// What it waits for now, and at first what we make of it.
void log_progress(Call& call);

/// What an attempt met, and how that was judged.
void log_attempt(const Call& call, const AttemptRecord& attempt, const Outcome& outcome);

}  // namespace backstop
