#pragma once

#include <string>
#include <string_view>

namespace backstop {

/// Whether a header is one that APIs are known to take a caller's identity from.
bool is_credential_header(std::string_view name);

/// Whether a header might hold a secret. Wider than is_credential_header, for when a miss would leak it.
bool may_hold_secret(std::string_view name);

/// The parameters of a target's query that are credentials, as they are written.
std::string query_credentials(std::string_view target);

/// The target without those parameters.
std::string without_query_credentials(std::string_view target);

}  // namespace backstop
