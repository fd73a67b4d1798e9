#pragma once

#include <string>

#include "policies/route.hpp"
#include "proxy/core/credential.hpp"
#include "proxy/core/message.hpp"

namespace backstop {

/// Signs one worker's requests to one target, which must outlive it.
class AwsSigner {
 public:
  explicit AwsSigner(const Target& target);

  bool knows_region() const { return !region_.empty(); }

  /// `body_digest` is the 32 bytes of the body's SHA-256.
  void sign(Request& request, const Credential& credential, std::string_view body_digest, WallTime time);

 private:
  const std::string& signing_key(const std::string& secret_key, std::string_view day);

  const Target& target_;
  std::string region_;
  std::string service_;
  std::string key_made_from_;
  std::string key_;
};

}  // namespace backstop
