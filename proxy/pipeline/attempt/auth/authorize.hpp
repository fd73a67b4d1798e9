#pragma once

#include "proxy/core/call.hpp"
#include "proxy/core/message.hpp"
#include "proxy/pipeline/attempt/auth/aws_signer.hpp"
#include "proxy/pipeline/shared_state.hpp"

namespace backstop {

/// Gives a request its target's credential. That is the last change to it, so that a signature can cover the others.
class Authorizer {
 public:
  /// Both must outlive it.
  Authorizer(const Target& target, SharedState& shared);

  /// Whether a request needs a credential from obtain().
  bool has_source() const { return cache_ != nullptr; }

  /// Gives another than `refused`, if there is one to be had.
  Task<CredentialCache::Found> obtain(Call& call, const Credential* refused = nullptr) const;

  /// Gives a failure if the request must not be sent.
  Task<std::optional<Failure>> authorize(Request& request, const Credential* credential);

 private:
  const Target& target_;
  const CurrentSecrets& secrets_;
  std::string_view vendor_;
  std::shared_ptr<CredentialCache> cache_;
  AwsSigner signer_;
};

}  // namespace backstop
