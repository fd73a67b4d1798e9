#include "policies/clients/known_clients.hpp"

#include "text/strings.hpp"

namespace backstop {
namespace {

// The first match wins. Python's http.client, and so requests and boto3, takes a 102 for the final answer.
// clang-format off
constexpr std::array known_clients{
  // Measured by ./dev compare.
  KnownClient{.name = "Gemini CLI", .marks = {"GeminiCLI"}, .counts_milliseconds = true, .needs_clean_end = true},

  KnownClient{.name = "LangChain JS", .marks = {"langchainjs-"}, .counts_milliseconds = true, .unmarked_resends = 6},
  KnownClient{.name = "the Vercel AI SDK", .marks = {"ai-sdk/provider-utils/"}, .counts_milliseconds = true, .unmarked_resends = 2},
  // The vendors' SDKs, as tests/sdk measures them.
  KnownClient{.name = "Python openai", .marks = {"OpenAI", "/Python"}, .restarts_timer_on_102 = true},
  KnownClient{.name = "Python anthropic", .marks = {"Anthropic", "/Python"}, .restarts_timer_on_102 = true},
  KnownClient{.name = "Python google-genai", .marks = {"google-genai-sdk/", "gl-python/"}, .counts_milliseconds = true, .restarts_timer_on_102 = true},
  KnownClient{.name = "Node openai", .marks = {"OpenAI", "/JS"}, .counts_milliseconds = true, .runs_on_node = true},
  KnownClient{.name = "Node @anthropic-ai/sdk", .marks = {"Anthropic", "/JS"}, .counts_milliseconds = true, .runs_on_node = true},
  KnownClient{.name = "Node @google/genai", .marks = {"google-genai-sdk/", "gl-node/"}, .counts_milliseconds = true, .runs_on_node = true, .unmarked_resends = 4, .resends_only_to = "/interactions"},

  // httpx, under its own name and others.
  KnownClient{.name = "httpx", .marks = {"python-httpx/"}, .restarts_timer_on_102 = true},
  KnownClient{.name = "litellm", .marks = {"litellm/"}, .restarts_timer_on_102 = true},
};
// clang-format on

}  // namespace

const KnownClient& identify_client(std::string_view user_agent) {
  static constexpr KnownClient unknown;
  const auto* found = std::ranges::find_if(known_clients, [&](const KnownClient& client) {
    return contains(user_agent, client.marks[0]) && contains(user_agent, client.marks[1]);
  });
  return found == known_clients.end() ? unknown : *found;
}

}  // namespace backstop
