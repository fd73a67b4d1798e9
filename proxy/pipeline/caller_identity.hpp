#pragma once

#include "policies/route.hpp"
#include "proxy/core/message.hpp"

namespace backstop {

// Who a request comes from, as text that does not depend on the order of its headers. Hash it before it is kept.

/// Every header and parameter that looks like a credential. Format 1 of the key's hash is made of this.
std::string credentials_of(const Request& request, const std::vector<HeaderSetting>& replacements = {});

/// The same, without what changes between two sends of one call. For an API key or a bearer token the two are equal.
std::string lasting_credentials_of(const Request& request, const Upstream& upstream);

/// The same again, but as the upstream sees them, with its `request_headers` in place.
std::string outbound_credentials_of(const Request& request, const Upstream& upstream);

}  // namespace backstop
