#pragma once

#include "proxy/core/layer.hpp"
#include "proxy/pipeline/current_secrets.hpp"

namespace backstop {

/// The call's body, with that upstream's model in it.
std::shared_ptr<const Payload> body_for(Call& call, const Target& target);

/// The call's request as it goes to the plan's upstream, at this moment.
Request outbound_request(Call& call, const AttemptPlan& plan, const CurrentSecrets& secrets);

/// Refuses a request that would show a vendor's own API a key that is plainly another vendor's.
std::optional<Failure> check_keys(const Request& outbound, const Target& target);

}  // namespace backstop
