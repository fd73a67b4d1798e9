#include "policies/streams/generic_stream.hpp"

#include "tests/support/wire.hpp"
#include "tests/unit/checks.hpp"

namespace backstop::test {
namespace {

using namespace wire;
using Json = GenericStream::Json;

/// However the bytes are split, the answer must be the same.
bool is_cut(std::string_view bytes, Json json = Json::unknown) {
  std::vector<bool> answers;
  for (const std::size_t piece : {std::size_t{1}, std::size_t{5000}, bytes.size()}) {
    GenericStream stream(json, false);
    for (std::size_t at = 0; at < bytes.size(); at += piece) stream.add(bytes.substr(at, piece));
    answers.push_back(stream.summary().is_cut);
  }
  EXPECT_THAT(answers, ::testing::Each(answers.front())) << bytes.substr(0, 200);
  return answers.front();
}

TEST(GenericStream, AKnownOpeningNeedsItsClosing) {
  const std::vector<std::pair<std::string, std::string>> streams{
      {typed("thread.run.created") + typed("thread.message.delta"), "event: done\ndata: [DONE]\n\n"},
      {data_event(R"({"event_type":"interaction.start"})"), data_event(R"({"event_type":"interaction.complete"})")},
      {data_event(R"({"type":"transcript.text.delta"})"),
       data_event(R"({"type":"transcript.text.done"})") + chat_done()},
      {": hello\n\n" + typed("message-start"), typed("message-end")},
      {data_event(R"({"choices":[]})") + chat_text("a"), chat_finish() + chat_delta("{}")},
      {chat_text("a"), "data: [DONE]"},
      {gemini_text("a"), gemini_finish()},
      {message_start(), typed("message_stop")},
  };
  for (const auto& [start, end] : streams) {
    EXPECT_TRUE(is_cut(start)) << start;
    EXPECT_FALSE(is_cut(start + end)) << start;
  }
  EXPECT_TRUE(is_cut("{\"event_type\":\"stream-start\"}\n", Json::lines));
}

TEST(GenericStream, MustNotEndInsideJson) {
  EXPECT_TRUE(is_cut("data: {}\n\ndata: {\"a\":\"}"));
  EXPECT_TRUE(is_cut("{}\n{\"a\":", Json::lines));
  EXPECT_TRUE(is_cut(R"([{"a":"]"})", Json::one_document));
  EXPECT_FALSE(is_cut(R"([{"a":"[\""}])", Json::one_document));
}

TEST(GenericStream, AnythingElseMayEndAnywhere) {
  for (const auto* bytes :
       {"data: {}\n\ndata: bye", "data: {\n\n", "[12:00] started [", "{\"a\":", "data: {\"choices\":[\"a\"]}\n\n"})
    EXPECT_FALSE(is_cut(bytes)) << bytes;
}

TEST(GenericStream, AnEventTooLongToKeepIsStillFollowed) {
  std::string text;
  while (text.size() < 60'000) text += R"(\"{x)";
  const std::string image = typed("image_generation.partial_image", fmt::format(R"("b64":"{}")", text));
  const std::string done = typed("image_generation.completed", fmt::format(R"("b64":"{}")", text));
  EXPECT_TRUE(is_cut(image + image));
  EXPECT_TRUE(is_cut(image + done.substr(0, 50'000)));
  EXPECT_FALSE(is_cut(image + done));
  EXPECT_FALSE(is_cut(image + done.substr(0, done.size() - 2)));
  EXPECT_FALSE(is_cut(gemini_text("a") + gemini_text(text, R"(,"finishReason":"STOP")")));
}

TEST(GenericStream, AnyNameForAnEndClosesItButThatOfAPart) {
  const std::vector<std::array<std::string, 3>> streams{
      {typed("stream-start"), typed("tool-input-end"), typed("finish")},
      {message_start(), typed("content_block_stop"), typed("message_end")},
      {typed("interaction.created"), typed("step.stop"), typed("interaction.requires_action")},
      {typed("speech.audio.delta"), typed("error"), chat_done()},
      {typed("response.created"), typed("response.output_text.done"), typed("response.incomplete")},
      {chat_text("a"), chat_text("b"), "event: done\ndata: {}\n\n"},
      {"data: {\"choices\":[{\"delta\":{}}]}\n", "data: {}\n", "data: [DONE]\n"},
  };
  for (const auto& [start, part, end] : streams) {
    EXPECT_TRUE(is_cut(start + part)) << part;
    EXPECT_FALSE(is_cut(fmt::format("{}{}{}", start, part, end))) << end;
  }
}

}  // namespace
}  // namespace backstop::test
