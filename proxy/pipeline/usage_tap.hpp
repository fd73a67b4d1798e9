#pragma once

#include <functional>

#include "policies/dialects/answer_ends.hpp"
#include "proxy/core/call.hpp"

namespace backstop {

// For answers that nothing else reads. Their ends are looked at once they have passed.

/// Notes an attempt's usage. An answer that closes with an error is spoiled, so that it is not kept for its key.
void tap_attempt(Call& call, Response& response);

/// Notes what a shared answer had cost.
void tap_savings(Call& call, Response& response);

}  // namespace backstop
