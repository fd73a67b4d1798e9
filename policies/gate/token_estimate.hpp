#pragma once

#include <optional>
#include <string_view>

#include "policies/dialects/usage.hpp"
#include "policies/gate/rate_limits.hpp"

namespace backstop {

/// What a request shows of its tokens.
struct PromptSize {
  double text_bytes = 0;  // without images and files in base64
  std::optional<double> most_output;
};

/// It reads only a sample, and both ends.
PromptSize size_of_prompt(std::string_view body);

/// Guesses a request's tokens from its size, and learns from the usage of earlier answers.
class TokenEstimate {
 public:
  Cost cost_of(const PromptSize& prompt) const;
  /// What it costs for sure: its input may be cached, and its answer may be a word.
  Cost least_cost_of(double text_bytes) const;
  void learn(double text_bytes, const Usage& usage);

 private:
  // Of recent answers. They start as one small, usual prompt.
  double bytes_ = 400;
  double input_ = 100;
  double uncached_ = 100;
  double output_ = 0;
  double answers_ = 0;
};

}  // namespace backstop
