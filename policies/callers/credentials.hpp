#pragma once

#include <string>
#include <string_view>

// The hashes of stored keys are made of what these give, so a change here is a change of format.

namespace backstop {

bool may_hold_secret(std::string_view name);

/// Whether a header could be what an API tells its callers apart by.
bool identifies_caller(std::string_view name);

/// The part of a header that says who the caller is, and stays the same between two sends of one call. Empty if it has
/// none, as a trace id has not.
std::string lasting_credential(std::string_view name, std::string_view value);

/// The ids of the keys that signed a request, in a header that is otherwise made anew for each send.
std::string signing_keys_in(std::string_view value);

/// The parameters of a target's query that are credentials, as they are written.
std::string query_credentials(std::string_view target);

/// The target without those, or any other parameter that may be one.
std::string without_query_credentials(std::string_view target);

}  // namespace backstop
