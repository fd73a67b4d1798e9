#include "policies/dialects/usage.hpp"

#include <algorithm>
#include <limits>

namespace backstop {
namespace {

using enum UsageCounter::Part;

struct CountName {
  std::string_view name;
  UsageCounter::Part part;
};

// clang-format off
constexpr auto count_names = std::to_array<CountName>({
  // Chat, and DeepSeek
  {"prompt_tokens", whole_prompt}, {"completion_tokens", completion}, {"total_tokens", total}, {"cached_tokens", cached_part},
  {"prompt_cache_hit_tokens", cached_part},
  // Responses and Messages
  {"input_tokens", prompt}, {"output_tokens", completion},
  {"cache_read_input_tokens", cache_read}, {"cache_creation_input_tokens", cache_write},
  // Gemini, and its Interactions
  {"promptTokenCount", prompt}, {"toolUsePromptTokenCount", tool_prompt}, {"cachedContentTokenCount", cached_part},
  {"candidatesTokenCount", completion}, {"thoughtsTokenCount", thoughts},
  {"total_input_tokens", prompt}, {"total_tool_use_tokens", tool_prompt}, {"total_cached_tokens", cached_part},
  {"total_output_tokens", completion}, {"total_thought_tokens", thoughts},
  // Bedrock's Converse, Nova, and the metrics of any model
    {"inputTokens", prompt}, {"outputTokens", completion}, {"cacheReadInputTokens", cache_read}, {"cacheWriteInputTokens", cache_write},
    {"inputTokenCount", prompt}, {"outputTokenCount", completion},
    {"cacheReadInputTokenCount", cache_read}, {"cacheWriteInputTokenCount", cache_write},
    // Ollama
  {"prompt_eval_count", prompt}, {"eval_count", completion},
});
// clang-format on

}  // namespace

void UsageCounter::read(JsonView counts) {
  for (const auto& [name, count] : counts) {
    if (name == "prompt_tokens_details" || name == "input_tokens_details") {
      read("cached_tokens", count["cached_tokens"]);
    } else {
      read(name, count);
    }
  }
}

void UsageCounter::read(std::string_view name, JsonView count) {
  const auto* known = std::ranges::find(count_names, name, &CountName::name);
  const auto number = known == count_names.end() ? std::nullopt : count.integer();
  if (!number || *number < 0 || *number > std::numeric_limits<std::int32_t>::max()) return;
  if (*number > 0) counts_.at(known->part) = static_cast<std::int32_t>(*number);
  has_any_ = true;
}

std::optional<Usage> usage_in_headers(const std::function<std::string_view(std::string_view)>& header) {
  UsageCounter counter;
  counter.read("inputTokens", JsonView(header("x-amzn-bedrock-input-token-count")));
  counter.read("outputTokens", JsonView(header("x-amzn-bedrock-output-token-count")));
  counter.read("cacheReadInputTokens", JsonView(header("x-amzn-bedrock-cache-read-input-token-count")));
  counter.read("cacheWriteInputTokens", JsonView(header("x-amzn-bedrock-cache-write-input-token-count")));
  return counter.usage();
}

std::optional<Usage> UsageCounter::usage() const {
  if (!has_any_) return std::nullopt;
  const auto count = [this](Part part) { return std::int64_t{counts_.at(part)}; };
  // Some chat servers add Anthropic's counts of the cache, though their prompt_tokens holds those already.
  const std::int64_t input =
      std::max(count(whole_prompt), count(prompt) + count(cache_read) + count(cache_write) + count(tool_prompt));
  // xAI and others leave reasoning out of the completion's count, but not out of the total.
  const std::int64_t output = std::max(count(completion) + count(thoughts), input > 0 ? count(total) - input : 0);
  const bool has_only_total = input == 0 && output == 0;  // as an embedding or a ranking may
  return Usage{has_only_total ? count(total) : input, output, std::max(count(cache_read), count(cached_part)),
               count(cache_write)};
}

}  // namespace backstop
