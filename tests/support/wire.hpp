#pragma once

#include <fmt/core.h>

#include <string>

/// Events as the vendors send them.
namespace backstop::test::wire {

inline std::string data_event(std::string_view json) { return fmt::format("data: {}\n\n", json); }

/// An event whose name is also its type.
inline std::string typed(std::string_view type, std::string_view members = "") {
  return fmt::format("event: {0}\ndata: {{\"type\":\"{0}\"{1}{2}}}\n\n", type, members.empty() ? "" : ",", members);
}

inline std::string chat_delta(std::string_view delta, std::string_view finish_reason = "null", int index = 0) {
  return data_event(
      fmt::format(R"({{"choices":[{{"index":{},"delta":{},"finish_reason":{}}}]}})", index, delta, finish_reason));
}
inline std::string chat_role() { return chat_delta(R"({"role":"assistant","content":""})"); }
inline std::string chat_text(std::string_view text) { return chat_delta(fmt::format(R"({{"content":"{}"}})", text)); }
inline std::string chat_finish() { return chat_delta("{}", R"("stop")"); }
inline std::string chat_done() { return data_event("[DONE]"); }

inline std::string message_start() { return typed("message_start", R"("message":{"content":[]})"); }
inline std::string message_text(std::string_view text) {
  return typed("content_block_delta", fmt::format(R"("delta":{{"type":"text_delta","text":"{}"}})", text));
}
inline std::string message_error(std::string_view type) {
  return typed("error", fmt::format(R"("error":{{"type":"{}"}})", type));
}

inline std::string gemini_text(std::string_view text, std::string_view more = "") {
  return data_event(fmt::format(R"({{"candidates":[{{"content":{{"parts":[{{"text":"{}"}}]}}{}}}]}})", text, more));
}
inline std::string gemini_finish() { return gemini_text("", R"(,"finishReason":"STOP")"); }

}  // namespace backstop::test::wire
