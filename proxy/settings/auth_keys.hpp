#pragma once

#include "policies/route.hpp"
#include "proxy/settings/codecs.hpp"

namespace backstop {

/// Reads a type's name, or a mapping as an Auth for the keys in it to fill.
Codec<Auth> auth_section();
Codec<AuthType> auth_type();
Codec<std::string> service_name();
Codec<std::vector<std::string>> command_words();

/// Checks that the keys under `auth` go together, and fills in the defaults that depend on the target's host.
void settle_auth(Target& target, const KeyOrigins& origins, Context& context);

}  // namespace backstop
