#include <fmt/core.h>

#include "policies/dialects/dialect.hpp"
#include "policies/text/strings.hpp"

namespace backstop::anthropic {
namespace {

std::string_view error_type(int status) {
  if (status == 401) return "authentication_error";
  if (status == 403) return "permission_error";
  if (status == 404) return "not_found_error";
  if (status == 413) return "request_too_large";
  if (status == 429) return "rate_limit_error";
  if (status == 504) return "timeout_error";
  return status < 500 ? "invalid_request_error" : "api_error";
}

std::string error_answer(const Problem& problem) {
  return fmt::format(R"({{"type":"error","error":{{"type":"{}","message":{},"code":"{}"}}}})",
                     error_type(problem.status), json_quote(problem.message), problem.code);
}

/// A tool_use block is never empty: the model has already chosen its name.
bool is_empty_block(JsonView block) {
  const auto type = block["type"].text();
  return (type == "text" || type == "thinking") && !block[type].is_set();
}

EventKind read_messages_event(const SseEvent& event, StreamState& state) {
  const JsonView data(event.data);
  const auto type = event.name.empty() ? data["type"].text() : event.name;
  if (type == "content_block_delta" || type == "content_block_stop") return EventKind::content;
  if (type == "content_block_start") {
    return is_empty_block(data["content_block"]) ? EventKind::preamble : EventKind::content;
  }
  if (type == "message_start") return data["message"]["content"].is_set() ? EventKind::content : EventKind::preamble;
  if (type == "message_delta") {
    state.stop_reason = data["delta"]["stop_reason"].text();
    return EventKind::content;
  }
  if (type == "message_stop") return EventKind::final;
  if (type == "error") {
    const bool is_json = data["error"].is_object();
    return state.fail(data["error"],
                      is_json ? std::string(event.data) : error_answer({500, "stream_error", "the stream failed"}),
                      event.name == "error");
  }
  return type == "ping" ? EventKind::ping : EventKind::unknown;
}

constexpr StreamGrammar messages_stream{read_messages_event, [](const Problem& problem) {
                                          return fmt::format("event: error\ndata: {}\n\n", error_answer(problem));
                                        }};

class Anthropic final : public Dialect {
 public:
  std::string_view name() const override { return "anthropic"; }
  std::string_view default_upstream() const override { return "https://api.anthropic.com"; }
  std::string_view base_url_variable() const override { return "ANTHROPIC_BASE_URL"; }

  Operation operation(std::string_view path) const override {
    // The second form is for an upstream whose own path ends in /v1, and the last two are Vertex's.
    if (ends_with_any(path, {"/v1/messages", ":rawPredict", ":streamRawPredict"}) || path == "/messages") {
      return {.inference = true, .stream = &messages_stream, .may_pause = true};
    }
    if (ends_with_any(path, {"/chat/completions"})) return openai_dialect().operation(path);
    return {ends_with_any(path, {"/messages/count_tokens", "/v1/complete"})};
  }

  std::string_view model_in_path(std::string_view path) const override { return gemini_dialect().model_in_path(path); }

  std::string_view stop_reason(JsonView answer) const override {
    const auto reason = answer["stop_reason"];
    return reason.exists() ? reason.text() : openai_dialect().stop_reason(answer);
  }

  std::string error_body(const Problem& problem) const override { return error_answer(problem); }
};

}  // namespace
}  // namespace backstop::anthropic

const backstop::Dialect& backstop::anthropic_dialect() {
  static const anthropic::Anthropic dialect;
  return dialect;
}
