#pragma once

#include <optional>

#include "proxy/core/call.hpp"

namespace backstop {

/// Reads a plain answer whole and judges it. One that its client cannot wait for goes live, and is judged at its end.
/// One that proves to be a stream is held as such, with its first content due at `first_token`.
Task<std::optional<Failure>> read_plain(Call& call, Response& response, TimePoint first_token);

}  // namespace backstop
