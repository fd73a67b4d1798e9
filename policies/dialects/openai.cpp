// OpenAI, and the servers that copy its API: Azure, vLLM, Ollama and others.
#include <fmt/core.h>

#include "policies/dialects/dialect.hpp"
#include "policies/text/strings.hpp"

namespace backstop::openai {
namespace {

std::string_view error_type(int status) {
  if (status == 429) return "rate_limit_error";
  return status < 500 ? "invalid_request_error" : "server_error";
}

std::string error_object(const Problem& problem) {
  return fmt::format(R"({{"message":{},"type":"{}","param":null,"code":"{}"}})", json_quote(problem.message),
                     error_type(problem.status), problem.code);
}

std::string error_answer(std::string_view error) { return fmt::format(R"({{"error":{}}})", error); }

/// Text, a refusal, reasoning, audio or a tool call: anything beside the role.
bool has_output(JsonView delta) {
  for (const auto& [key, value] : delta) {
    if (key != "role" && value.is_set()) return true;
  }
  return false;
}

bool read_choice(JsonView choice, StreamState& state) {
  JsonView index;
  std::string_view finish_reason;
  bool output = false;
  for (const auto& [key, value] : choice) {
    if (key == "index") index = value;
    if (key == "finish_reason") finish_reason = value.text();
    if (key == "delta" || key == "message") output = output || has_output(value);
    if (key == "text") output = output || value.is_set();
  }
  state.note_choice(index, finish_reason);
  return output || !finish_reason.empty();
}

EventKind read_chat_event(const SseEvent& event, StreamState& state) {
  if (event.data.starts_with("[DONE]")) return EventKind::final;
  const JsonView chunk(event.data);
  auto kind = EventKind::unknown;
  for (const auto& [key, value] : chunk) {
    if (key == "error" && value.is_set()) return state.fail(value, std::string(event.data));
    if (key != "choices") continue;
    kind = EventKind::preamble;
    for (const auto& choice : value) {
      if (read_choice(choice.value, state)) kind = EventKind::content;
    }
  }
  if (kind != EventKind::unknown) return kind;
  if (event.name == "error") return state.fail(chunk, error_answer(chunk.is_object() ? chunk.raw() : "{}"), false);
  return chunk["type"].text() == "ping" ? EventKind::ping : kind;
}

std::string_view response_stop_reason(JsonView response) {
  const auto cut_by = response["incomplete_details"]["reason"].text();
  return cut_by.empty() ? response["status"].text() : cut_by;
}

bool is_empty_output(JsonView item) {
  return lists_token("message,reasoning", item["type"].text()) && !item["content"].is_set() &&
         !item["summary"].is_set();
}

EventKind read_responses_event(const SseEvent& event, StreamState& state) {
  const JsonView data(event.data);
  const auto type = event.name.empty() ? data["type"].text() : event.name;
  if (type.ends_with(".delta") && type.starts_with("response.")) {
    return data["delta"].is_set() ? EventKind::content : EventKind::preamble;
  }
  if (type == "keepalive" || type == "ping") return EventKind::ping;
  if (const auto nested = data["error"]; nested.is_set() && !type.starts_with("response.")) {
    return state.fail(nested, error_answer(nested.raw()));
  }
  if (type == "error") return state.fail(data, error_answer(data.is_object() ? data.raw() : "{}"), false);
  if (type == "response.failed") {
    const auto error = data["response"]["error"];
    state.fail(error, error_answer(error.is_object() ? error.raw() : R"({"message":"the response failed"})"));
  }
  if (lists_token("response.completed,response.incomplete,response.failed", type)) {
    const auto reason = response_stop_reason(data["response"]);
    state.stop_reason = reason.empty() ? after(type, '.') : reason;
    return EventKind::final;
  }
  if (lists_token("response.created,response.queued,response.in_progress", type) ||
      (type == "response.output_item.added" && is_empty_output(data["item"])) ||
      (type.ends_with("_part.added") && !data["part"]["text"].is_set() && !data["part"]["refusal"].is_set())) {
    return EventKind::preamble;
  }
  return type.starts_with("response.") ? EventKind::content : EventKind::unknown;
}

constexpr StreamGrammar chat_stream{read_chat_event, [](const Problem& problem) {
                                      return fmt::format("data: {}\n\n", error_answer(error_object(problem)));
                                    }};

constexpr StreamGrammar responses_stream{
    read_responses_event, [](const Problem& problem) {
      return fmt::format("event: error\ndata: {{\"type\":\"error\",\"error\":{}}}\n\n", error_object(problem));
    }};

/// Whether `name` is an endpoint of the API itself, and not some resource's list, as in /v1/surveys/7/responses.
bool is_endpoint(std::string_view path, std::string_view name) {
  if (!ends_with_any(path, {name})) return false;
  const auto root = path.substr(0, path.rfind(name));
  const auto parent = root.substr(root.rfind('/') + 1);
  return parent.empty() || parent.starts_with("v1") || lists_token("chat,openai,api,beta,codex,fim,v2,v3,v4", parent) ||
         contains(root, "/deployments/") || contains(root, "/engines/");
}

class OpenAi final : public Dialect {
 public:
  std::string_view name() const override { return "openai"; }
  std::string_view default_upstream() const override { return "https://api.openai.com"; }
  std::string_view base_url_variable() const override { return "OPENAI_BASE_URL"; }
  std::string_view base_url_version() const override { return "/v1"; }

  Operation operation(std::string_view path) const override {
    if (is_endpoint(path, "/completions")) return {true, &chat_stream};
    if (is_endpoint(path, "/responses")) return {true, &responses_stream};
    return {ends_with_any(
        path, {"/embeddings", "/moderations", "/responses/input_tokens", "/responses/compact", "/audio/speech",
               "/audio/transcriptions", "/audio/translations", "/images/generations", "/images/edits",
               "/images/variations", "/rerank", "/tokenize", "/api/chat", "/api/generate", "/api/embed"})};
  }

  std::string_view model_in_path(std::string_view path) const override {
    constexpr std::string_view azure = "/deployments/";
    const auto at = path.find(azure);
    return at == std::string_view::npos ? std::string_view{} : before(path.substr(at + azure.size()), '/');
  }

  JsonView choices(JsonView request) const override { return request["n"]; }

  std::string_view stop_reason(JsonView answer) const override {
    for (const auto& [key, value] : answer) {
      if (key == "choices") return value.front()["finish_reason"].text();
      if (key == "output") return response_stop_reason(answer);
      if (key == "object" && value.text() == "list") break;  // embeddings: long, and with no stop reason
    }
    return {};
  }

  std::string error_body(const Problem& problem) const override { return error_answer(error_object(problem)); }
};

}  // namespace
}  // namespace backstop::openai

const backstop::Dialect& backstop::openai_dialect() {
  static const openai::OpenAi dialect;
  return dialect;
}
