#include "tests/unit/pipeline/pipeline_test.hpp"

namespace backstop::test {
namespace {

using namespace wire;
using Streams = PipelineTest;

const std::string whole = message_start() + message_text("hi") + typed("message_stop");

TEST_F(Streams, AFailureBeforeContentIsRetriedUnseen) {
  configure("timeouts: {first_token: 5s}");
  vendor.play({events({message_start(), message_error("overloaded_error")}), events({message_start()}),
               events({message_start()}).then(Script::Ending::stall), events({whole})});
  const Reply reply = call(post(messages, R"({"stream":true})"));
  EXPECT_EQ(reply.body, whole);
  EXPECT_EQ(reply["backstop-attempts"], "4");
}

TEST_F(Streams, GivingUpWhileHoldingReturnsAStatusAndJson) {
  vendor.play({events({message_start(), message_error("overloaded_error")})});
  const Reply reply = call(post(messages));
  EXPECT_EQ(reply.status, 529);
  EXPECT_EQ(reply["content-type"], "application/json");
  EXPECT_EQ(reply.body, R"({"type":"error","error":{"type":"overloaded_error"}})");
}

TEST_F(Streams, OnceLiveACutGetsAnErrorEventAfterTheLastWholeEvent) {
  for (const auto ending : {Script::Ending::clean, Script::Ending::drop, Script::Ending::stall}) {
    vendor.play({events({message_text("hi"), "event: content_block_de"}, 1s).then(ending)});
    const Reply reply = call(post(messages));
    EXPECT_EQ(reply.flow, Progress::cut);
    EXPECT_THAT(reply.body, StartsWith(message_text("hi") + "event: error\ndata: {"));
    EXPECT_EQ(reply["backstop-attempts"], "1");
  }
}

TEST_F(Streams, PingsCountAsSilence) {
  configure("timeouts: {idle: 5s}");
  vendor.play({events({message_text("a"), typed("ping"), typed("ping"), typed("ping"), typed("message_stop")}, 2s)});
  const Reply reply = call(post(messages));
  EXPECT_THAT(reply.body, HasSubstr("idle_timeout"));
  EXPECT_EQ(reply.took, 7s);
}

TEST_F(Streams, HoldingEndsAfterTenSecondsOrHalfTheSdksTimeout) {
  vendor.play({events({message_start()}).then(Script::Ending::stall)});
  const Request impatient = post(messages, "{}", {{"x-stainless-read-timeout", "6"}});
  EXPECT_EQ(call_and_leave(post(messages), 9900ms).status, 0);
  EXPECT_EQ(call_and_leave(post(messages), 10100ms).body, message_start());
  EXPECT_EQ(call_and_leave(impatient, 2900ms).status, 0);
  EXPECT_EQ(call_and_leave(impatient, 3100ms).body, message_start());
}

TEST_F(Streams, ADropAfterTheFinalEventIsNoFailure) {
  vendor.play({events({whole}).then(Script::Ending::drop)});
  EXPECT_EQ(call(post(messages)).flow, Progress::end);
}

TEST_F(Streams, AGenericStreamIsJudgedOnlyByItsFraming) {
  vendor.play({events({"data: a\n\nhalf"}), events({"data: a\n\nhalf"}).then(Script::Ending::drop)});
  for (const auto flow : {Progress::end, Progress::cut}) {
    const Reply reply = call(post("/openai/v1/audio/speech"));
    EXPECT_EQ(reply.flow, flow);
    EXPECT_EQ(reply.body, "data: a\n\nhalf");
  }
}

TEST_F(Streams, TheStopReasonIsTraced) {
  vendor.play({events({chat_text("a"), chat_delta("{}", R"("length")"), chat_done()})});
  call(post(chat));
  EXPECT_EQ(sidecar.last_trace.stop_reason, "length");
}

TEST_F(Streams, OnlyAnOverloadInSoManyWordsLetsASideEffectBeResent) {
  for (const auto& [type, attempts] : {std::pair{"service_unavailable_error", "1"}, {"overloaded_error", "2"}}) {
    vendor.play({events({message_start(), message_error(type)}), events({whole})});
    EXPECT_EQ(call(post(messages, R"({"mcp_servers":[{}]})"))["backstop-attempts"], attempts);
  }
}

TEST_F(Streams, EveryChoiceThatWasAskedForMustFinish) {
  vendor.play({events({chat_text("a"), chat_finish()})});
  EXPECT_EQ(call(post(chat, R"({"n":1})")).flow, Progress::end);
  EXPECT_EQ(call(post(chat, R"({"n":2})")).flow, Progress::cut);
}

TEST_F(Streams, ATrailingCommentOrAPlainAnswerUnderTheWrongTypeIsNoFailure) {
  for (const std::string& bytes : {chat_finish() + ": bye\n", std::string(R"({"choices":[]})")}) {
    vendor.play({events({bytes})});
    const Reply reply = call(post(chat));
    EXPECT_EQ(reply.flow, Progress::end);
    EXPECT_EQ(reply.body, bytes);
  }
}

TEST_F(Streams, AnErrorOutsideAnyEventIsStillAnError) {
  for (const std::string ending : {"", "\n\n"}) {
    vendor.play({events({R"({"error":{"code":400}})" + ending})});
    EXPECT_EQ(call(post("/gemini/models/m:streamGenerateContent")).status, 400);
  }
}

}  // namespace
}  // namespace backstop::test
