// Gemini, on Google AI and on Vertex.
#include <fmt/core.h>

#include "policies/dialects/dialect.hpp"
#include "policies/text/strings.hpp"

namespace backstop::gemini {
namespace {

std::string_view status_name(int status) {
  if (status == 401) return "UNAUTHENTICATED";
  if (status == 403) return "PERMISSION_DENIED";
  if (status == 404) return "NOT_FOUND";
  if (status == 409) return "ABORTED";
  if (status == 429) return "RESOURCE_EXHAUSTED";
  if (status == 504) return "DEADLINE_EXCEEDED";
  return status < 500 ? "INVALID_ARGUMENT" : "UNAVAILABLE";
}

std::string error_answer(const Problem& problem) {
  return fmt::format(R"({{"error":{{"code":{},"message":{},"status":"{}","details":[)"
                     R"({{"@type":"type.googleapis.com/google.rpc.ErrorInfo","reason":"{}","domain":"backstop"}}]}}}})",
                     problem.status, json_quote(problem.message), status_name(problem.status), problem.code);
}

bool has_output(JsonView candidate) {
  for (const auto& part : candidate["content"]["parts"]) {
    for (const auto& [key, value] : part.value) {
      if (key != "thought" && value.is_set()) return true;
    }
  }
  return false;
}

EventKind read_generate_event(const SseEvent& event, StreamState& state) {
  auto kind = EventKind::unknown;
  for (const auto& [key, value] : JsonView(event.data)) {
    if (key == "error" && value.is_set()) return state.fail(value, std::string(event.data));
    if (key == "promptFeedback" && value["blockReason"].is_set()) {
      state.stop_reason = value["blockReason"].text();
      return EventKind::final;
    }
    if (kind == EventKind::unknown && lists_token("candidates,usageMetadata,promptFeedback", key)) {
      kind = EventKind::preamble;
    }
    if (key != "candidates") continue;
    for (const auto& candidate : value) {
      auto finish_reason = candidate.value["finishReason"].text();
      if (finish_reason == "FINISH_REASON_UNSPECIFIED") finish_reason = {};
      state.note_choice(candidate.value["index"], finish_reason);
      if (!finish_reason.empty() || has_output(candidate.value)) kind = EventKind::content;
    }
  }
  return kind;
}

constexpr StreamGrammar generate_stream{
    read_generate_event, [](const Problem& problem) { return fmt::format("data: {}\n\n", error_answer(problem)); }};

class Gemini final : public Dialect {
 public:
  std::string_view name() const override { return "gemini"; }
  std::string_view default_upstream() const override { return "https://generativelanguage.googleapis.com"; }
  std::string_view base_url_variable() const override { return "GOOGLE_GEMINI_BASE_URL"; }

  Operation operation(std::string_view path) const override {
    if (ends_with_any(path, {":streamGenerateContent"})) return {true, &generate_stream, true};
    if (contains(path, "/openai/") || contains(path, "/openapi/")) return openai_dialect().operation(path);
    return {ends_with_any(path, {":generateContent", ":countTokens", ":computeTokens", ":embedContent",
                                 ":batchEmbedContents", ":generateAnswer", ":predict"})};
  }

  std::string_view model_in_path(std::string_view path) const override {
    constexpr std::string_view models = "/models/";
    const auto at = path.rfind(models);
    return at == std::string_view::npos ? std::string_view{} : before(path.substr(at + models.size()), ':');
  }

  JsonView choices(JsonView request) const override { return request["generationConfig"]["candidateCount"]; }

  std::string_view stop_reason(JsonView answer) const override {
    if (const auto candidate = answer["candidates"].front(); candidate.exists())
      return candidate["finishReason"].text();
    const auto blocked = answer["promptFeedback"]["blockReason"].text();
    return blocked.empty() ? openai_dialect().stop_reason(answer) : blocked;
  }

  std::string error_body(const Problem& problem) const override { return error_answer(problem); }
};

}  // namespace
}  // namespace backstop::gemini

const backstop::Dialect& backstop::gemini_dialect() {
  static const gemini::Gemini dialect;
  return dialect;
}
