#pragma once

#include <memory>
#include <string_view>

#include "policies/dialects/answer_reader.hpp"
#include "policies/dialects/dialect.hpp"

namespace backstop {

/// Reads a whole 200 to an inference call, in any dialect, since look-alikes mix them. It has failed if it says so, or
/// plainly holds no answer. Anything else that we cannot read is a success. `dialect` shapes an error for which the
/// vendor gave no object.
AnswerSummary summarize_answer(std::string_view body, const Dialect& dialect);

/// Comes to the same summary a piece at a time.
std::unique_ptr<AnswerReader> plain_answer_reader(const Dialect& dialect);

}  // namespace backstop
