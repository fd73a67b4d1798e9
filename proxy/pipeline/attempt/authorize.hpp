#pragma once

#include "proxy/core/message.hpp"
#include "proxy/pipeline/attempt/current_secrets.hpp"

namespace backstop {

/// Gives a request its target's credential. That is the last change to it, so that a signature could cover the others.
class Authorizer {
 public:
  virtual ~Authorizer() = default;

  /// Gives a failure if the request must not be sent.
  virtual Task<std::optional<Failure>> authorize(Request& request) = 0;
};

/// The target and the secrets must outlive it.
std::unique_ptr<Authorizer> authorizer_for(const Target& target, const CurrentSecrets& secrets);

}  // namespace backstop
