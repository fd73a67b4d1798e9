#pragma once

#include "proxy/core/call.hpp"

namespace backstop {

/// A timeout or a break in words, naming the setting behind it.
std::string describe(Cause cause, const Call& call);

}  // namespace backstop
