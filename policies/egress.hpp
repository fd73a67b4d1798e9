#pragma once

#include "policies/route.hpp"

namespace backstop {

/// The company proxy that HTTPS_PROXY and NO_PROXY describe.
struct EgressProxy {
  Endpoint endpoint;
  std::string user_and_password;  // USER:PASSWORD, or empty
  std::string no_proxy;

  /// Whether connections to `upstream` go through it.
  bool carries(const Upstream& upstream) const;
};

}  // namespace backstop
