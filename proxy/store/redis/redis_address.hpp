#pragma once

#include <string>
#include <vector>

#include "policies/route.hpp"
#include "proxy/net/tls.hpp"

namespace backstop {

/// What may change while Backstop runs.
struct RedisCredentials {
  std::string user;
  std::string password;
  ClientPems pems;

  bool operator==(const RedisCredentials&) const = default;
};

struct RedisAddress {
  std::vector<Endpoint> seeds;  // a server, any node of a cluster, or the sentinels
  std::string sentinel_name;    // of the primary; empty without Sentinel
  bool tls = false;
  int database = 0;
  RedisCredentials credentials;

  bool operator==(const RedisAddress&) const = default;
};

}  // namespace backstop
