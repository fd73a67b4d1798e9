#include "policies/streams/stream_inspector.hpp"

#include <map>

#include "policies/dialects/dialect.hpp"
#include "policies/vendors/grammars.hpp"
#include "tests/support/wire.hpp"
#include "tests/unit/checks.hpp"

namespace backstop::test {
namespace {

using namespace wire;

StreamInspector after_reading(const Dialect& dialect, std::string_view path, std::string bytes) {
  StreamInspector inspector(*dialect.operation(path).stream);
  std::string relayed;
  inspector.take_events(bytes, relayed);
  inspector.take_last_event(bytes, relayed);
  return inspector;
}

StreamInspector chat(std::string bytes) {
  return after_reading(openai_dialect(), "/chat/completions", std::move(bytes));
}
StreamInspector responses(std::string bytes) { return after_reading(openai_dialect(), "/responses", std::move(bytes)); }
StreamInspector messages(std::string bytes) {
  return after_reading(anthropic_dialect(), "/v1/messages", std::move(bytes));
}
StreamInspector gemini(std::string bytes) {
  return after_reading(gemini_dialect(), ":streamGenerateContent", std::move(bytes));
}

TEST(StreamInspector, APreambleIsNoContent) {
  EXPECT_FALSE(chat(": keep-alive\n\n" + data_event(R"({"choices":[]})") + chat_role()).has_content());
  EXPECT_FALSE(responses(typed("response.created") + typed("response.in_progress")).has_content());
  EXPECT_FALSE(messages(message_start() + typed("ping") +
                        typed("content_block_start", R"("content_block":{"type":"text","text":""})"))
                   .has_content());
  EXPECT_FALSE(gemini(gemini_text("")).has_content());
}

TEST(StreamInspector, ReasoningAndToolCallsAreContent) {
  EXPECT_TRUE(chat(chat_delta(R"({"reasoning_content":"hm"})")).has_content());
  EXPECT_TRUE(chat(chat_delta(R"({"tool_calls":[{"index":0}]})")).has_content());
  EXPECT_TRUE(responses(typed("response.output_item.added", R"("item":{"type":"function_call"})")).has_content());
  EXPECT_TRUE(messages(typed("content_block_start", R"("content_block":{"type":"tool_use"})")).has_content());
}

TEST(StreamInspector, AStreamIsWholeOnlyWithItsLastWord) {
  EXPECT_FALSE(chat(chat_text("a")).is_whole());
  EXPECT_TRUE(chat(chat_text("a") + chat_finish()).is_whole());
  EXPECT_TRUE(chat(chat_text("a") + "data: [DONE]").is_whole());
  EXPECT_FALSE(chat(chat_delta(R"({"content":"b"})", "null", 1) + chat_finish()).is_whole());
  EXPECT_TRUE(responses(typed("response.incomplete")).is_whole());
  EXPECT_FALSE(messages(typed("message_delta", R"("delta":{"stop_reason":"end_turn"})")).is_whole());
  EXPECT_FALSE(gemini(gemini_text("a")).is_whole());
  EXPECT_FALSE(gemini(gemini_finish() + gemini_text("a")).is_whole());
  EXPECT_FALSE(chat(chat_finish() + chat_text("a")).is_whole());
  EXPECT_TRUE(chat(chat_finish() + chat_delta("{}")).is_whole());
  EXPECT_TRUE(gemini(data_event(R"({"promptFeedback":{"blockReason":"SAFETY"}})")).is_whole());
}

TEST(StreamInspector, IsNotFooledByTextThatLooksLikeProtocol) {
  const auto inspector = chat(chat_text(R"(\n\ndata: [DONE]\n\n\"error\":{},\"finish_reason\":\"stop\")"));
  EXPECT_FALSE(inspector.is_whole());
  EXPECT_FALSE(inspector.error());
}

TEST(StreamInspector, AnErrorKnowsWhetherContentCameFirst) {
  EXPECT_TRUE(responses(typed("response.failed", R"("response":{"error":{}})")).failed_before_content());
  EXPECT_FALSE(messages(message_text("a") + message_error("api_error")).failed_before_content());
}

TEST(StreamInspector, AStreamOfAnotherKindIsForeign) {
  EXPECT_TRUE(chat(typed("speech.audio.delta")).is_foreign());
  EXPECT_FALSE(messages(message_start() + typed("new_event")).is_foreign());
}

TEST(StreamInspector, TextThatBeginsWithAFieldsBareNameIsLeftAlone) {
  const StreamInspector inspector = chat("error\n\n");
  EXPECT_FALSE(inspector.error());
  EXPECT_TRUE(inspector.has_content());
}

TEST(StreamInspector, AByteOrderMarkAfterBlankLinesHidesNoEvent) {
  EXPECT_TRUE(chat("\n\n\xEF\xBB\xBF" + chat_done()).is_whole());
}

TEST(StreamInspector, AnEventOfPlainTextMayStillEndOrFailItsStream) {
  const auto after_event = [](std::string_view rest) {
    StreamInspector inspector(chat_stream);
    std::string bytes =
        wire::data_event(fmt::format(R"({{"id":"a","choices":[{{"index":0,"delta":{{"content":"a"}},{}}})", rest));
    std::string out;
    inspector.take_events(bytes, out);
    return inspector;
  };
  EXPECT_TRUE(after_event(R"("finish_reason":null}])").has_content());
  EXPECT_FALSE(after_event(R"("finish_reason":null}])").is_whole());
  EXPECT_TRUE(after_event(R"("finish_reason":"stop"}])").is_whole());
  EXPECT_TRUE(after_event(R"("native_finish_reason":null,"finish_reason":"stop"}])").is_whole());
  EXPECT_TRUE(after_event(R"("finish_reason":null}],"error":"broke")").error());
  EXPECT_TRUE(after_event(R"("finish_reason":null}],"usage":{"prompt_tokens":1})").usage());
}

TEST(StreamInspector, AnEventNamedMessageHasNoName) {
  const StreamInspector inspector = responses("event: message\n" + data_event(R"({"type":"response.created"})"));
  EXPECT_FALSE(inspector.is_foreign());
  EXPECT_FALSE(inspector.has_content());
}

TEST(StreamInspector, AWholeLastEventGetsItsBlankLine) {
  for (const std::size_t missing : {1, 2}) {
    StreamInspector inspector(chat_stream);
    std::string unread = chat_finish();
    unread.resize(unread.size() - missing);
    std::string relayed;
    inspector.take_events(unread, relayed);
    inspector.take_last_event(unread, relayed);
    EXPECT_EQ(relayed, chat_finish());
  }
}

TEST(StreamInspector, ANamedEventThatWeDoNotKnowIsNoContentUnlessItIsADelta) {
  for (const auto* name : {"response.metadata", "codex.rate_limits"})
    EXPECT_FALSE(responses(typed(name)).has_content()) << name;
  EXPECT_FALSE(messages(message_start() + typed("new_event")).has_content());
  EXPECT_TRUE(messages(message_start() + typed("new_delta")).has_content());
  EXPECT_TRUE(responses(typed("response.new.delta")).has_content());
  EXPECT_TRUE(chat(data_event(R"({"token":"a"})")).has_content());
}

TEST(StreamInspector, BlanksThatComeByThemselvesAreNoCorruptFrame) {
  StreamInspector inspector(converse_stream);
  const std::string blanks(40, ' ');
  std::string unread = blanks;
  std::string relayed;
  inspector.take_events(unread, relayed);
  inspector.take_events(unread += "data: a\n\n", relayed);
  EXPECT_EQ(relayed, blanks + "data: a\n\n");
  EXPECT_TRUE(inspector.is_foreign());
}

}  // namespace
}  // namespace backstop::test
