#pragma once

#include "policies/reasons.hpp"
#include "text/duration.hpp"

namespace backstop {

struct ToolFailure {
  int status = 0;
  GaveUp reason = GaveUp::not_retryable;
  bool unsafe_to_repeat = false;  // a side effect that may have happened
  std::optional<Duration> retry_after;
  std::string_view answer;  // the error's own body
};

/// An Anthropic tool_result block that tells a model what went wrong and what to do next.
std::string tool_result_block(std::string_view tool_use_id, const ToolFailure& failure);

}  // namespace backstop
