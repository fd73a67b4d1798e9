#pragma once

#include "policies/route.hpp"
#include "proxy/settings/yaml.hpp"

namespace backstop {

/// What a valid route says that is most likely a slip, though some set-up could mean it.
std::vector<Diagnostic> doubts_about(const Route& route, bool shares_store);

}  // namespace backstop
