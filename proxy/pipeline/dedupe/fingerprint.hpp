#pragma once

#include "policies/route.hpp"
#include "proxy/core/message.hpp"

namespace backstop {

/// The credentials in a request, in an order that does not depend on the client. Hash it before it is kept.
/// Headers in `replacements` stand in for the request's own.
std::string credentials_of(const Request& request, const std::vector<HeaderSetting>& replacements = {});

/// The same, without what changes between two sends of one call.
std::string lasting_credentials_of(const Request& request, const std::vector<HeaderSetting>& replacements = {});

/// A hash of the method, target and body. A multipart boundary is left out, since each resend gets a new one.
/// A large body is hashed in turns, so that other calls go on.
Task<std::string> fingerprint_of(const Request& request);

}  // namespace backstop
