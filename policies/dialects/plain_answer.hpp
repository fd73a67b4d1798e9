#pragma once

#include <optional>

#include "policies/dialects/dialect.hpp"
#include "policies/dialects/inner_error.hpp"

namespace backstop {

/// What a whole 200 to an inference call says of itself.
struct AnswerSummary {
  std::string stop_reason;
  std::optional<InnerError> error;
  std::optional<Usage> usage;
};

/// Reads an answer of any dialect, since look-alikes mix them. What is not JSON reads as a success.
/// `dialect` shapes an error for which the vendor gave no object.
AnswerSummary summarize_answer(std::string_view body, const Dialect& dialect);

}  // namespace backstop
