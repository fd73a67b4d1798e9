#include "policies/callers/vendor_keys.hpp"

#include <algorithm>
#include <array>

#include "policies/route.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

struct Mark {
  std::string_view text;
  std::string_view vendor;
};

// clang-format off
constexpr auto vendor_hosts = std::to_array<Mark>({
    {"api.openai.com", "OpenAI"}, {"api.anthropic.com", "Anthropic"}, {"generativelanguage.googleapis.com", "Google"},
    {"openrouter.ai", "OpenRouter"}, {"api.groq.com", "Groq"}, {"api.x.ai", "xAI"}, {"api.mistral.ai", "Mistral"},
    {"api.deepseek.com", "DeepSeek"}, {"api.together.xyz", "Together"}, {"api.cerebras.ai", "Cerebras"},
    {"api.perplexity.ai", "Perplexity"}, {"api.moonshot.ai", "Moonshot"}, {"api.fireworks.ai", "Fireworks"}, {"api.z.ai", "Z.ai"},
    {"bedrock*.amazonaws.com", "AWS"}, {"bedrock*.api.aws", "AWS"}, {"*aiplatform*.googleapis.com", "Google"},
});

// A bare sk- is used by many.
constexpr auto key_starts = std::to_array<Mark>({
    {"sk-proj-", "OpenAI"}, {"sk-svcacct-", "OpenAI"}, {"sk-ant-", "Anthropic"}, {"AIza", "Google"},
    {"sk-or-", "OpenRouter"}, {"gsk_", "Groq"}, {"xai-", "xAI"},
});
// clang-format on

}  // namespace

std::string_view vendor_at(std::string_view host) {
  const auto* found = std::ranges::find_if(
      vendor_hosts, [name = to_lower(host)](const Mark& mark) { return matches_glob(mark.text, name); });
  return found == vendor_hosts.end() ? std::string_view{} : found->vendor;
}

std::string_view issuer_of(std::string_view key) {
  if (istarts_with(key, "bearer ")) key = trim(after(key, ' '));
  const auto* found = std::ranges::find_if(key_starts, [key](const Mark& mark) { return key.starts_with(mark.text); });
  return found == key_starts.end() ? std::string_view{} : found->vendor;
}

}  // namespace backstop
