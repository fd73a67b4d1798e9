#pragma once

#include <optional>
#include <string>

#include "policies/egress.hpp"
#include "proxy/core/credential.hpp"
#include "proxy/settings/value.hpp"

// Where credentials come from. A fetch has a thread of its own, so everything in this folder may block.

namespace backstop {

/// What a source can see of the machine.
struct Surroundings {
  Environment environment;
  std::optional<EgressProxy> egress;

  /// Trimmed. An empty one counts as unset.
  std::string variable(const std::string& name, std::string_view otherwise = {}) const;
};

SourceFactory credential_sources(Surroundings surroundings);

CredentialSource aws_source(const Auth& auth, const Surroundings& surroundings);
CredentialSource google_source(const Auth& auth, const Surroundings& surroundings);
CredentialSource azure_source(const Auth& auth, const Surroundings& surroundings);

/// A small file's text, trimmed. Throws if it cannot be read.
std::string text_of_file(const std::string& path);

/// The same, or nothing if it cannot.
std::string text_of_file_if_any(const std::string& path);

}  // namespace backstop
