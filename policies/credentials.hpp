#pragma once

#include <string>
#include <string_view>

namespace backstop {

bool may_hold_secret(std::string_view name);

/// Whether a header could be what an API tells its callers apart by.
bool identifies_caller(std::string_view name);

/// The part of a header that says who the caller is, and stays the same between two sends of one call. Empty if it has
/// none, as a trace id has not.
std::string lasting_credential(std::string_view name, std::string_view value);

/// The cookies that may say who the caller is. Where the route adds the credential, only those named for a session do.
std::string lasting_cookies(std::string_view cookies, bool route_adds_credentials);

/// The parameters of a target's query that are credentials, as they are written.
std::string query_credentials(std::string_view target);

/// The target without those parameters.
std::string without_query_credentials(std::string_view target);

}  // namespace backstop
