#pragma once

#include <string>
#include <string_view>

namespace backstop {

bool may_hold_secret(std::string_view name);

/// Whether a header could be what an API tells its callers apart by.
bool identifies_caller(std::string_view name);

/// The parameters of a target's query that are credentials, as they are written.
std::string query_credentials(std::string_view target);

/// The target without those parameters.
std::string without_query_credentials(std::string_view target);

}  // namespace backstop
