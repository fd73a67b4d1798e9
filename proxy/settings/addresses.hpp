#pragma once

// Addresses and URLs as people write them. Each function throws std::invalid_argument with the fix, and never quotes
// a URL, which may hold a password.

#include "policies/egress.hpp"
#include "proxy/settings/value.hpp"
#include "proxy/store/redis/redis_address.hpp"

namespace backstop {

Endpoint parse_endpoint(std::string_view text);

/// Sets where `upstream` is, and leaves the rest of it alone.
void parse_upstream_url(std::string_view text, Upstream& upstream);

RedisAddress parse_redis_url(std::string_view text);

/// From HTTPS_PROXY or else ALL_PROXY, and NO_PROXY, in either letter case. It adds to `unusable` each variable that
/// names a kind that we cannot use.
std::optional<EgressProxy> egress_proxy(const Environment& environment, std::vector<std::string>& unusable);

}  // namespace backstop
