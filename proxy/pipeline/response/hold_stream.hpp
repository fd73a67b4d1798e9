#pragma once

#include "proxy/core/call.hpp"

namespace backstop {

/// Whether a stream that ends with nothing in it has failed. The transcript of a silence has not.
bool owes_an_answer(const Call& call, const Response& response);

/// Reads a stream up to its first content, or under whole delivery to its end, while its client can be kept waiting.
/// With `may_have_events` it is read by the call's grammar, if it has one. `first_token` is when that content is due.
Task<std::optional<Failure>> hold_stream(Call& call, Response& response, bool may_have_events, TimePoint first_token);

}  // namespace backstop
