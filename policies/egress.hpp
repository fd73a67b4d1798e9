#pragma once

#include "policies/route.hpp"

namespace backstop {

/// The company proxy that HTTPS_PROXY or ALL_PROXY names, and NO_PROXY bounds.
struct EgressProxy {
  Endpoint endpoint;
  std::string user_and_password;  // USER:PASSWORD, or empty
  std::string no_proxy;
  std::string variable;  // that names it

  /// Whether connections to `upstream` go through it.
  bool carries(const Upstream& upstream) const;
};

}  // namespace backstop
