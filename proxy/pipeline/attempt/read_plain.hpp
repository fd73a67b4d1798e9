#pragma once

#include "proxy/core/call.hpp"

namespace backstop {

/// Reads a plain answer whole and judges it. One that its client cannot wait for goes live, and is judged at its end.
Task<std::optional<Failure>> read_plain(Call& call, Response& response);

}  // namespace backstop
