#pragma once

#include "proxy/core/call.hpp"

namespace backstop {

/// Reads as much of an answer as it takes to know that the attempt worked: all of a plain answer, and a stream up to
/// its first content. `first_token` is when that content is due, if the request said that it wanted a stream.
Task<std::optional<Failure>> confirm_answer(Call& call, Response& response, std::optional<TimePoint> first_token);

}  // namespace backstop
