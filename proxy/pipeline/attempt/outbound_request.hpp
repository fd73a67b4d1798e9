#pragma once

#include "proxy/core/layer.hpp"
#include "proxy/pipeline/current_secrets.hpp"

namespace backstop {

/// The call's request as it goes to the plan's upstream, at this moment.
Request outbound_request(const Call& call, const AttemptPlan& plan, const CurrentSecrets& secrets);

}  // namespace backstop
