#pragma once

#include "proxy/core/layer.hpp"

namespace backstop {

/// The call's body as it goes to that target. A large one stays where it is, and is read through the edits.
Task<std::shared_ptr<const Payload>> body_for(Call& call, const Target& target);

/// Whether that can differ from the call's own.
inline bool may_change_body(const Target& target) { return target.role != Target::Role::primary; }

/// The call's request as it goes to the plan's target at this moment, but for that target's own credential.
Request rewrite_request(Call& call, const AttemptPlan& plan, std::shared_ptr<const Payload> body);

}  // namespace backstop
