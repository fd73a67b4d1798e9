#pragma once

#include "proxy/core/trace.hpp"

namespace backstop {

/// Writes the call's line, and its warnings.
void log_call(const Trace& trace);

/// The attempts and waits in order, as in "429 in 12ms, waited 1.04s (retry_after), 200 in 800ms".
std::string story_of(const Trace& trace);

}  // namespace backstop
