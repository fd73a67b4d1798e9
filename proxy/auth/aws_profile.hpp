#pragma once

#include <map>
#include <string>

#include "proxy/auth/sources.hpp"

namespace backstop {

/// One profile, from AWS's config and credentials files together.
struct AwsProfile {
  AwsProfile(const std::string& name, const Surroundings& surroundings);

  std::string operator[](const std::string& key) const { return keys.contains(key) ? keys.at(key) : ""; }

  /// Whether it is more than static keys: a role, a sign-in or a program.
  bool needs_cli() const;

  bool exists = false;
  std::map<std::string, std::string> keys;
};

}  // namespace backstop
