#pragma once

#include "proxy/core/message.hpp"

namespace backstop {

/// A hash of the method, target and body. A multipart boundary is left out, since each resend gets a new one.
/// A large body is hashed in turns, so that other calls go on.
Task<std::string> fingerprint_of(const Request& request);

}  // namespace backstop
