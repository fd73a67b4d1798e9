#include "policies/gate/token_estimate.hpp"

#include <algorithm>

namespace backstop {
namespace {

bool looks_like_base64(std::string_view sample) {
  const auto is_upper = [](char c) { return c >= 'A' && c <= 'Z'; };
  const auto is_lower = [](char c) { return c >= 'a' && c <= 'z'; };
  const auto belongs = [&](char c) { return is_upper(c) || is_lower(c) || (c >= '/' && c <= '9') || c == '+'; };
  return std::ranges::all_of(sample, belongs) && std::ranges::any_of(sample, is_upper) &&
         std::ranges::any_of(sample, is_lower);
}

}  // namespace

double text_bytes_of(std::string_view body) {
  constexpr std::size_t samples = 32;
  constexpr std::size_t sample_size = 96;
  const std::size_t step = body.size() / samples;
  if (step < sample_size) return static_cast<double>(body.size());

  std::size_t text = body.size();
  for (std::size_t i = 0; i < samples; ++i) {
    if (looks_like_base64(body.substr(i * step, sample_size))) text -= step;
  }
  return static_cast<double>(text);
}

Cost TokenEstimate::cost_of(double text_bytes) const {
  if (text_bytes == 0) return {1};
  const double output = output_ / std::max(1.0, answers_);
  // The one vendor that limits input apart does not count what it reads from its cache.
  return {1, text_bytes * input_ / bytes_ + output, text_bytes * uncached_ / bytes_, output};
}

void TokenEstimate::learn(double text_bytes, const Usage& usage) {
  if (text_bytes == 0 || usage.input == 0) return;
  const auto blend = [](double& sum, auto term) { sum = sum * 0.9 + static_cast<double>(term); };
  blend(bytes_, text_bytes);
  blend(input_, usage.input);
  blend(uncached_, std::max<std::int64_t>(0, usage.input - usage.cached));
  blend(output_, usage.output);
  blend(answers_, 1);
}

}  // namespace backstop
