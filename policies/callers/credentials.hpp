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

enum class Cookies { all, of_sessions };

/// The cookies of a Cookie header, less those of load balancers and the like.
std::string lasting_cookies(std::string_view cookies, Cookies wanted);

/// The parameters of a target's query that are credentials, as they are written.
std::string query_credentials(std::string_view target);

/// The target without those, or any other parameter that may be one.
std::string without_query_credentials(std::string_view target);

}  // namespace backstop
