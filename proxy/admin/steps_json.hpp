#pragma once

#include "proxy/admin/json_parts.hpp"
#include "proxy/core/trace.hpp"

namespace backstop {

/// A call's attempts and waits, those for its client among them. They cover all its time but gaps too short to matter.
json::array steps_of(const Trace& trace);

}  // namespace backstop
