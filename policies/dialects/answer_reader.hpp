#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "policies/dialects/inner_error.hpp"
#include "policies/dialects/usage.hpp"

namespace backstop {

/// What the body of a 200 says of itself.
struct AnswerSummary {
  std::string stop_reason;
  std::optional<InnerError> error;
  std::optional<Usage> usage;
  bool is_cut = false;  // though its HTTP framing may have ended well
};

/// Reads a body of any size as it passes, in bounded memory.
class AnswerReader {
 public:
  virtual ~AnswerReader() = default;
  virtual void add(std::string_view piece) = 0;

  /// If it were to end here.
  virtual AnswerSummary summary() = 0;
};

}  // namespace backstop
