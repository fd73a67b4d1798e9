#pragma once

#include "proxy/core/call.hpp"

namespace backstop {

/// The call's request as it goes to its current upstream, at this moment.
Request outbound_request(const Call& call);

}  // namespace backstop
