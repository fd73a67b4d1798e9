#pragma once

#include "proxy/async/signal.hpp"

namespace backstop {

/// Whether a call may open one more descriptor. The last few are kept for the health check, the store and lookups.
bool has_spare_descriptor();

/// Asks every loop's idle connections to give theirs up.
void ask_for_descriptors();

/// Ends when that is next asked.
Task<> until_descriptors_are_wanted();

}  // namespace backstop
