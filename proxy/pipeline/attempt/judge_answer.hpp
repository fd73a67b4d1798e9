#pragma once

#include "policies/dialects/inner_error.hpp"
#include "proxy/core/call.hpp"

namespace backstop {

/// The verdict on an answer with an error status.
Verdict judge_error(const Call& call, const Response& response);

/// The verdict on an error inside a 200 that had these headers.
Verdict judge_inner_error(const Call& call, const Headers& headers, const InnerError& error);

/// Marks a 200 that has not left us as failed. It becomes the error answer that it should have been, unless the
/// application has to see it as it came.
void fail_answer(Call& call, Response& response, InnerError error);

/// For an error in an answer that is already on its way to the client.
void note_late_error(Call& call, std::size_t attempt, const InnerError& error);

}  // namespace backstop
