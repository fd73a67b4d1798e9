#include "policies/dialects/answer_ends.hpp"
#include "policies/dialects/plain_answer.hpp"
#include "policies/streams/stream_inspector.hpp"
#include "policies/vendors/grammars.hpp"
#include "tests/support/wire.hpp"
#include "tests/unit/checks.hpp"
#include "text/strings.hpp"

namespace backstop::test {
namespace {

TEST(Usage, CountsCachedTokensAsInputAndReasoningAsOutputInEachDialect) {
  for (
      const auto* body : {
          R"({"usage":{"prompt_tokens":10,"completion_tokens":5,"prompt_tokens_details":{"cached_tokens":4}}})",
          R"({"usage":{"prompt_tokens":10,"completion_tokens":5,"cache_read_input_tokens":4}})",
          R"({"usage":{"prompt_tokens":10,"completion_tokens":2,"total_tokens":15,"prompt_cache_hit_tokens":4}})",
          R"({"usage":{"input_tokens":10,"input_tokens_details":{"cached_tokens":4},"output_tokens":5}})",
          R"({"usage":{"input_tokens":1,"cache_read_input_tokens":4,"cache_creation_input_tokens":5,"output_tokens":5}})",
          R"({"usageMetadata":{"promptTokenCount":10,"cachedContentTokenCount":4,"candidatesTokenCount":2,"thoughtsTokenCount":3}})",
      }) {
    const std::int64_t newly_cached = contains(body, "cache_creation") ? 5 : 0;
    EXPECT_EQ(summarize_answer(body, openai_dialect()).usage, (Usage{10, 5, 4, newly_cached})) << body;
  }
  EXPECT_EQ(summarize_answer(R"({"object":"list","data":[1],"usage":{"prompt_tokens":3}})", openai_dialect()).usage,
            (Usage{3}));
  EXPECT_EQ(summarize_answer(R"({"prompt_eval_count":3,"eval_count":2})", openai_dialect()).usage, (Usage{3, 2}));
  EXPECT_EQ(summarize_answer(R"({"usage":{"prompt_tokens":-1,"output_tokens":"5"}})", openai_dialect()).usage,
            std::nullopt);
}

TEST(Usage, AStreamsLaterCountsReplaceItsEarlierOnes) {
  StreamInspector inspector(messages_stream);
  std::string bytes = wire::typed("message_start", R"("message":{"usage":{"input_tokens":7,"output_tokens":1}})") +
                      wire::typed("message_delta", R"("usage":{"input_tokens":null,"output_tokens":9})");
  std::string relayed;
  inspector.take_events(bytes, relayed);
  EXPECT_EQ(inspector.usage(), (Usage{7, 9}));
}

TEST(Usage, IsReadFromTheEndsOfALongAnswer) {
  const std::string opening =
      R"({"choices":[{"message":{"content":")" + std::string(3 << 20, 'x') + R"(\"usage\":1"},)";
  const AnswerSummary whole = summarize_answer(
      opening + R"("finish_reason":"length"}],"usage":{"prompt_tokens":3,"completion_tokens":9}})", openai_dialect());
  EXPECT_EQ(whole.usage, (Usage{3, 9}));
  EXPECT_EQ(whole.stop_reason, "length");
  EXPECT_FALSE(whole.error);
  for (const auto* failure : {R"("finish_reason":"error"}]})", R"("error":{"code":502}}]})"})
    EXPECT_TRUE(summarize_answer(opening + failure, openai_dialect()).error) << failure;
}

TEST(Usage, IsReadFromTheEndsOfAStreamHoweverItIsSplit) {
  std::string stream = wire::typed("message_start", R"("message":{"usage":{"input_tokens":7,"output_tokens":1}})");
  while (stream.size() < 50'000) stream += wire::message_text("word");
  stream += wire::typed("message_delta", R"("usage":{"output_tokens":400})") + wire::typed("message_stop");
  for (const std::size_t size : {1, 100, 9000, 20'000, 60'000}) {
    AnswerEnds ends;
    for (std::size_t at = 0; at < stream.size(); at += size) ends.add(stream.substr(at, size));
    EXPECT_EQ(ends.usage(), (Usage{7, 400})) << size;
  }
}

}  // namespace

}  // namespace backstop::test
