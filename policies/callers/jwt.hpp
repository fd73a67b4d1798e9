#pragma once

#include <string>
#include <string_view>

namespace backstop {

/// The first JSON Web Token in a header's value, as a view into it. Empty if there is none.
std::string_view find_jwt(std::string_view value);

/// Whom a token stands for, which a refresh does not change: its issuer, subject, audience and tenant claims. Empty if
/// it has no subject. We check no signature, so this can keep callers apart, but must never let one in.
std::string subject_of(std::string_view jwt);

/// The claims of any token but those that a refresh changes. It is good enough to pick a gate.
std::string lasting_claims_of(std::string_view jwt);

}  // namespace backstop
