#pragma once

#include "proxy/core/call.hpp"

namespace backstop {

/// Readies an answer for one client: our headers, URLs that lead back to us, and the route's error format.
void present(Call& call, Response& response, bool client_uses_tls);

/// The event that makes the client's SDK raise on a stream that was cut. Empty where none is needed, or known.
std::string error_event(const Call& call, const ResponseHead& head, Progress cut);

}  // namespace backstop
