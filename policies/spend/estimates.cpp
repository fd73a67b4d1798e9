#include "policies/spend/estimates.hpp"

#include <algorithm>

#include "text/strings.hpp"

namespace backstop {
namespace {

constexpr std::size_t longest_key = 32;

bool names_output(std::string_view key) {
  return mentions(key, {"text", "content", "delta", "argument", "partial", "thinking", "reasoning", "transcript"}) ||
         lists_token("response,completion,generation,refusal,input,output", key);
}

}  // namespace

void WrittenText::add(std::string_view piece) {
  for (const char c : piece) {
    if (is_control(c)) {
      // No JSON string holds one, so whatever a binary frame's head looked like ends here.
      is_in_string_ = is_escaped_ = counts_ = false;
    } else if (!is_in_string_) {
      is_in_string_ = c == '"';
      if (c != '"' && c != ' ') counts_ = c == ':' && names_output(last_string_);
      if (c != ' ') last_string_.clear();
    } else if (c == '"' && !is_escaped_) {
      is_in_string_ = false;
    } else {
      is_escaped_ = c == '\\' && !is_escaped_;
      bytes_ += counts_ ? 1 : 0;
      if (!counts_ && last_string_.size() < longest_key) last_string_ += c;
    }
  }
}

Usage billed_usage(const std::optional<Usage>& reported, bool is_whole, double prompt_bytes,
                   std::uint64_t answer_bytes) {
  Usage usage = reported.value_or(Usage{});
  if (usage == Usage{} || !is_whole)
    usage.output = std::max(usage.output, tokens_in_text(static_cast<double>(answer_bytes)));
  if (usage.input == 0) usage.input = tokens_in_text(prompt_bytes);
  return usage;
}

Usage UsageForecast::of(const Demand& demand) const {
  const Peak& more_input = demand.fetches_input ? fetched_input_ : unseen_input_;
  return {tokens_in_text(demand.prompt_bytes) + static_cast<std::int64_t>(more_input.value),
          demand.most_output.value_or(std::max(least_guess_of_output, static_cast<std::int64_t>(output_.value)))};
}

void UsageForecast::learn(const Demand& demand, const Usage& usage) {
  (demand.fetches_input ? fetched_input_ : unseen_input_).add(usage.input - tokens_in_text(demand.prompt_bytes));
  if (usage.output > 0) output_.add(usage.output);
}

/// A first guess fades fast, but not at once, since the shortest answers come first.
void UsageForecast::Peak::add(std::int64_t sample) {
  ++samples;
  value = std::max(value * std::min(0.98, samples / (samples + 2)), static_cast<double>(sample));
}

}  // namespace backstop
