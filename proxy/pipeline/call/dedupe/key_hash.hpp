#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "proxy/core/call.hpp"
#include "proxy/core/store.hpp"

// The names that keys are stored under. They outlast releases.
//
// A key's hash is of its route, its caller, its namespace, the key, and under on_mismatch: separate, the fingerprint.
// The formats differ in who the caller is: released_scopes.hpp has 1 and 2, and caller_identity.hpp has 3. For an API
// key with no tenant, all three give one hash. A record shows its format in the range that its owner lies in.

namespace backstop {

/// A name that the same call's record may have, from an earlier release or from before `scope: route` was set.
struct EarlierKey {
  std::string hash;
  int newest_format = 0;  // in a later one, that name is another caller's
  std::string context;
  bool is_doubtful = false;  // it may be another service's, and so counts as of another context
};

struct KeyNames {
  Claim claim;
  std::vector<EarlierKey> earlier;
};

/// Of the request's own key.
KeyNames names_of_key(Call& call, const std::string& fingerprint);

/// What makes two requests of a job the same, in each format that has jobs.
struct JobRequest {
  std::string hash;
  std::string format_2_hash;
  std::string context;
};

JobRequest as_job_request(Call& call, const std::string& fingerprint);

/// The hash of the key for one of a job's identical requests.
std::string job_key(const std::string& job, const std::string& request_hash, std::size_t number);

/// A new claim on the key with this hash.
Claim claim_on(std::string hash, Call& call, const std::string& fingerprint, std::string context);

/// Where a call that may be sent again is kept, when its key is held in another context.
std::string key_within_context(const Claim& claim);

int format_of(const KeyRecord& record);

/// Whether a record was made in another context than this. One from before contexts was made in any.
inline bool is_anothers(const KeyRecord& record, const std::string& context) {
  return format_of(record) >= 3 && record.context != context;
}

}  // namespace backstop
