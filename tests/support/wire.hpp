#pragma once

#include <fmt/format.h>

#include <boost/crc.hpp>
#include <string>

#include "text/base64.hpp"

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
inline std::string big_endian(std::size_t value, unsigned width) {
  std::string bytes;
  while (width-- > 0) bytes += static_cast<char>(value >> (8 * width));
  return bytes;
}

inline std::string aws_frame_of(std::string_view headers, std::string_view payload) {
  const auto with_checksum = [](const std::string& bytes) {
    boost::crc_32_type checksum;
    checksum.process_bytes(bytes.data(), bytes.size());
    return bytes + big_endian(checksum.checksum(), 4);
  };
  std::string frame =
      with_checksum(big_endian(16 + headers.size() + payload.size(), 4) + big_endian(headers.size(), 4));
  return with_checksum(frame.append(headers).append(payload));
}

/// One of Bedrock's frames. `kind` is "event" or "exception".
inline std::string aws_frame(std::string_view name, std::string_view payload = "{}", std::string_view kind = "event") {
  const auto header = [](std::string_view key, std::string_view value) {
    return fmt::format("{}{}\7{}{}", big_endian(key.size(), 1), key, big_endian(value.size(), 2), value);
  };
  return aws_frame_of(header(fmt::format(":{}-type", kind), name) + header(":message-type", kind), payload);
}

inline std::string aws_exception(std::string_view type, std::string_view payload = R"({"message":"No."})") {
  return aws_frame(type, payload, "exception");
}

inline std::string aws_chunk(std::string_view json) {
  return aws_frame("chunk", fmt::format(R"({{"bytes":"{}"}})", to_base64(json)));
}

inline std::string gemini_finish() { return gemini_text("", R"(,"finishReason":"STOP")"); }

}  // namespace backstop::test::wire
