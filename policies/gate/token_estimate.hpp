#pragma once

#include <string_view>

#include "policies/dialects/usage.hpp"
#include "policies/gate/rate_limits.hpp"

namespace backstop {

/// How many of a request's bytes are text, and not an image or a file in base64. It reads only a sample.
double text_bytes_of(std::string_view body);

/// Guesses a request's tokens from its size, and learns from the usage of earlier answers.
class TokenEstimate {
 public:
  Cost cost_of(double text_bytes) const;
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
