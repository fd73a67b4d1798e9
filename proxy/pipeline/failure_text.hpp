#pragma once

#include "proxy/core/call.hpp"

namespace backstop {

/// A timeout or a break in words, naming the setting behind it.
std::string describe(Cause cause, const Call& call);

/// The failure of an attempt whose answer had begun.
inline Failure broken_off(Cause cause, const Call& call) { return {cause, true, describe(cause, call)}; }

}  // namespace backstop
