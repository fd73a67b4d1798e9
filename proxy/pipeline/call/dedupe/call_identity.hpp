#pragma once

// How two requests are known for the same call.

#include "proxy/core/call.hpp"

namespace backstop {

/// Whether a call is known by its client's own id where it has one, or always by its bytes.
enum class KnownBy { id_or_bytes, bytes };

/// Eight cheap bytes from the head, which tell most calls apart before any body is hashed.
std::string outline_of(const Call& call, KnownBy known_by);

/// A hash of the route, the caller and the call. It is worked out from a copy, and may outlive the call.
Task<std::string> identity_of(const Call& call, KnownBy known_by);

/// What else must be the same for a resend to get an earlier send's answer.
std::string context_of(const Call& call);

}  // namespace backstop
