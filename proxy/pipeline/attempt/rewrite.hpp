#pragma once

#include "proxy/core/layer.hpp"

namespace backstop {

/// The call's body, with that target's model in it.
std::shared_ptr<const Payload> body_for(Call& call, const Target& target);

/// The call's request as it goes to the plan's target at this moment, but for that target's own credential.
Request rewrite_request(Call& call, const AttemptPlan& plan);

}  // namespace backstop
