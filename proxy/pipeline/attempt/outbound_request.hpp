#pragma once

#include "proxy/core/layer.hpp"

namespace backstop {

/// The call's request as it goes to the plan's upstream, at this moment.
Request outbound_request(const Call& call, const AttemptPlan& plan);

}  // namespace backstop
