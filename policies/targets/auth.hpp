#pragma once

#include <string>
#include <vector>

#include "text/duration.hpp"

namespace backstop {

enum class AuthType { none, aws, google, azure, command, caller };

/// Where a target's credential comes from, if not from its `request_headers`.
struct Auth {
  AuthType type = AuthType::none;
  std::string profile;
  std::string service;
  std::string scope;
  std::vector<std::string> run;
  std::string folder;  // to run it in
  Duration every = 5min;
  bool machine_identity = false;
  std::string stands_for;  // whom, as its source says once the route is served; hash it before it is kept

  bool has_source() const { return type != AuthType::none && type != AuthType::caller; }
};

}  // namespace backstop
