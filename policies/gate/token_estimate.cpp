#include "policies/gate/token_estimate.hpp"

#include <algorithm>

#include "text/json_view.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

constexpr double usual_tokens_per_byte = 0.25;
constexpr double most_tokens_per_byte = 0.6;

bool looks_like_base64(std::string_view sample) {
  const auto is_upper = [](char c) { return c >= 'A' && c <= 'Z'; };
  const auto is_lower = [](char c) { return c >= 'a' && c <= 'z'; };
  const auto belongs = [&](char c) { return is_upper(c) || is_lower(c) || (c >= '/' && c <= '9') || c == '+'; };
  return std::ranges::all_of(sample, belongs) && std::ranges::any_of(sample, is_upper) &&
         std::ranges::any_of(sample, is_lower);
}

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

/// As in max_tokens, max_completion_tokens or max_output_tokens. Inside a string, its quotes would be escaped.
std::optional<double> token_limit_in(std::string_view json) {
  constexpr std::string_view opening = "\"max_";
  for (auto at = json.find(opening); at != std::string_view::npos; at = json.find(opening, at + 1)) {
    const std::string_view rest = json.substr(at + 1);
    const std::string_view key = before(rest, '"');
    if (key != "max_tokens" && key != "max_completion_tokens" && key != "max_output_tokens") continue;
    if (const auto limit = JsonView(after(rest, ':')).integer(); limit > 0) return static_cast<double>(*limit);
  }
  return std::nullopt;
}

}  // namespace

PromptSize size_of_prompt(std::string_view body) {
  constexpr std::size_t end_size = 256;
  auto most_output = token_limit_in(body.substr(body.size() - std::min(body.size(), end_size)));
  if (!most_output && body.size() > end_size)
    most_output = token_limit_in(body.substr(0, body.rfind(',', end_size) + 1));  // no number cut short
  return {text_bytes_of(body), most_output};
}

Cost TokenEstimate::cost_of(const PromptSize& prompt) const {
  if (prompt.text_bytes == 0) return {1};
  const double usual_output = output_ / std::max(1.0, answers_);
  const double output = std::min(usual_output, prompt.most_output.value_or(usual_output));
  // The one vendor that limits input apart does not count what it reads from its cache.
  return {1, prompt.text_bytes * input_ / bytes_ + output, prompt.text_bytes * uncached_ / bytes_, output};
}

Cost TokenEstimate::least_cost_of(double text_bytes) const {
  return {1, text_bytes * std::min(usual_tokens_per_byte, input_ / bytes_)};
}

void TokenEstimate::learn(double text_bytes, const Usage& usage) {
  if (text_bytes == 0 || usage.input == 0) return;
  const auto blend = [](double& sum, auto term) { sum = sum * 0.9 + static_cast<double>(term); };
  blend(bytes_, text_bytes);
  // A search, a stored conversation or an image's URL adds tokens that say nothing of the next prompt's size.
  const auto in_prompt = [&](std::int64_t tokens) {
    return std::clamp(static_cast<double>(tokens), 0.0, most_tokens_per_byte * text_bytes);
  };
  blend(input_, in_prompt(usage.input));
  blend(uncached_, in_prompt(usage.input - usage.cached - usage.newly_cached));  // the next will read that back
  blend(output_, usage.output);
  blend(answers_, 1);
}

}  // namespace backstop
