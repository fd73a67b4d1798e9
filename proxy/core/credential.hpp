#pragma once

#include <functional>
#include <string>

#include "policies/targets/auth.hpp"

namespace backstop {

/// A bearer token, or AWS's keys with their session's token.
struct Credential {
  std::string token;
  std::string key_id;
  std::string secret_key;
  std::string quota_project;  // that Google bills a user's calls to
  WallTime expires = WallTime::max();

  bool is_same_as(const Credential& other) const {
    return token == other.token && key_id == other.key_id && secret_key == other.secret_key;
  }
};

struct CredentialSource {
  /// Whom its credentials stand for, as far as that can be told with no fetch.
  std::string identity;

  /// It blocks, and is given the time. It throws an exception whose text says what was tried, and holds no secret.
  std::function<Credential(WallTime)> fetch;
};

using SourceFactory = std::function<CredentialSource(const Auth&)>;

}  // namespace backstop
