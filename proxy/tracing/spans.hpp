#pragma once

#include <string>

#include "proxy/core/call.hpp"

namespace backstop {

/// Appends the spans of a call that has ended, in the HTTP and GenAI conventions: its own, and one for each attempt.
void write_spans(const Call& call, std::string& out);

}  // namespace backstop
