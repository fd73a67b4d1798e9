#pragma once

#include <string>

#include "policies/route.hpp"
#include "proxy/core/credential.hpp"
#include "proxy/core/message.hpp"
#include "proxy/core/sha256.hpp"

namespace backstop {

/// Signs one worker's requests to one target, which must outlive it.
class AwsSigner {
 public:
  explicit AwsSigner(const Target& target);

  bool knows_region() const { return !region_.empty(); }

  /// `body_digest` is the 32 bytes of the body's SHA-256.
  void sign(Request& request, const Credential& credential, std::string_view body_digest, WallTime time);

 private:
  /// What the signatures of one second share.
  struct Moment {
    std::time_t second;
    std::string secret_key;
    std::string stamp;
    std::string scope;
    HmacSha256 key;
  };

  Moment& moment_of(const Credential& credential, WallTime time);

  const Target& target_;
  std::string region_;
  std::string service_;
  std::optional<Moment> latest_;
};

}  // namespace backstop
