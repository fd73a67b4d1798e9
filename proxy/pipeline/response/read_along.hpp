#pragma once

#include <functional>
#include <memory>

#include "policies/dialects/answer_reader.hpp"
#include "proxy/core/message.hpp"

namespace backstop {

/// Shows a response's stream to `reader` as it passes. When its framing has ended well, `judge` says how it did end.
void read_along(Response& response, std::unique_ptr<AnswerReader> reader, std::function<Progress(AnswerSummary)> judge);

}  // namespace backstop
