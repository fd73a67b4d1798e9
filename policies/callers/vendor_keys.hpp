#pragma once

#include <string_view>

namespace backstop {

/// The vendor whose own API is on this host. Empty for any other server, which may be a gateway for them all.
std::string_view vendor_at(std::string_view host);

/// The vendor that has plainly issued this key, which may be a bearer token. Empty if its start does not tell.
std::string_view issuer_of(std::string_view key);

}  // namespace backstop
