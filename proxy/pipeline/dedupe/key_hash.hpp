#pragma once

#include "proxy/core/call.hpp"
#include "proxy/core/store.hpp"

namespace backstop {

// The names that keys are stored under. They outlast releases.
//
//   format 1   route, credentials_of(), key, and under on_mismatch: separate, the fingerprint
//   format 2   the same with scope_of() for the credentials, which for an API key and no namespace is the same hash
//
// A record shows the format of its hash in its owner, which is above 2^62 from format 2 on.

/// Whose keys a request shares, within its route.
std::string scope_of(const Call& call);

/// A new claim on the key with this hash.
Claim claim_on(std::string hash, Call& call, const std::string& fingerprint);

/// A new claim on the request's own key.
Claim claim_for(Call& call, const std::string& fingerprint);

/// Whether a record under a claim's `earlier_key` is the same call's.
bool is_earlier_record_of(const Call& call, const KeyRecord& record);

}  // namespace backstop
