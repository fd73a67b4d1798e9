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

TEST_F(Streams, ASideEffectsEarlyErrorIsInDoubtAndRelayedUnchanged) {
  vendor.play({events({message_start(), message_error("overloaded_error")}), events({whole})});
  const Reply reply = call(post(messages, R"({"mcp_servers":[{}]})"));
  EXPECT_EQ(reply.status, 200);
  EXPECT_EQ(reply.body, message_start() + message_error("overloaded_error"));
  EXPECT_EQ(reply["backstop-gave-up"], "not_repeatable");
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

TEST_F(Streams, TheVendorsOwnErrorIsKeptAndMadeToRaiseHoweverItIsFramed) {
  const std::string own = R"({"code":"own"})";
  const std::string error = R"({"error":)" + own + "}";
  const std::string raising = data_event(error);
  const std::string in_choice = data_event(R"({"choices":[)" + error + "]}");
  const std::map<std::string, std::string> endings{
      {raising + chat_done(), raising + chat_done()},
      {"error: " + error + "\n\n", "error: " + error + "\n\n" + raising},
      {"{\n\"error\":\n" + own + "}\n", raising},
      {"data: " + error, raising},
      {in_choice + chat_done(), in_choice + raising + chat_done()},
  };
  for (const auto& [sent, relayed] : endings) {
    vendor.play({events({chat_text("a"), sent}, 1s)});
    const Reply reply = call(post(chat));
    EXPECT_EQ(reply.body, chat_text("a") + relayed);
    EXPECT_EQ(reply.flow, Progress::cut);
    EXPECT_EQ(sidecar.last_trace.cut_means, Fault::server_error);
  }
}

TEST_F(Streams, AFinishReasonThatSaysTheServerBrokeOffRaisesBeforeDone) {
  vendor.play({events({chat_text("a"), chat_delta("{}", R"("network_error")"), chat_done()}, 1s)});
  EXPECT_THAT(call(post(chat)).body, ::testing::ContainsRegex(R"("error":.*network_error.*\[DONE\])"));
}

TEST_F(Streams, TheRealErrorAfterAnEmptyFailureDecides) {
  const std::string failed = typed("response.failed", R"("response":{"error":null})");
  vendor.play({events({failed, typed("error", R"("error":{"code":"insufficient_quota"})")}, 100ms), events({failed})});
  EXPECT_EQ(call(post("/openai/v1/responses"))["backstop-gave-up"], "quota_exhausted");
  EXPECT_EQ(call(post("/openai/v1/responses")).status, 500);
}

TEST_F(Streams, WithNoFinalEventTheBodyMustEndInGoodOrder) {
  vendor.play({events({gemini_text("a"), gemini_finish()}, 1s).then(Script::Ending::drop)});
  EXPECT_EQ(call(post("/gemini/models/m:streamGenerateContent")).flow, Progress::cut);
  vendor.play({events({chat_text("a"), chat_finish()}, 1s).then(Script::Ending::drop)});
  EXPECT_EQ(call(post(chat)).flow, Progress::cut);
}

TEST_F(Streams, AFinishedChatThatOnlyBeatsIsEndedAfterFiveSeconds) {
  std::vector<std::string> pieces(20, ": beat\n");
  pieces.front() = chat_text("a") + chat_finish();
  vendor.play({events(pieces, 2s)});
  const Reply reply = call(post(chat));
  EXPECT_EQ(reply.body, pieces.front() + ": beat\n: beat\n");
  EXPECT_EQ(reply.flow, Progress::end);
  EXPECT_EQ(reply.took, 7s);
}

TEST_F(Streams, TheEndpointPicksTheGrammarOnAnyRouteAndUnderAnyType) {
  for (const auto* type : {"", "text/plain"}) {
    vendor.play({events({message_text("a")}).with("Content-Type", type)});
    EXPECT_EQ(call(post("/openai/v1/messages")).flow, Progress::cut);
  }
  configure("vendor: generic");
  vendor.play({events({chat_text("a")})});
  EXPECT_THAT(call(post(chat)).body, HasSubstr("connection lost"));
  EXPECT_EQ(call(post("/openai/messages")).body, chat_text("a"));
}

TEST_F(Streams, BytesThatWeCannotReadPassAsTheyCome) {
  vendor.play({events({"words", "\n\nhi"}, 1s).with("Content-Type", "text/html")});
  EXPECT_EQ(call_and_leave(post(chat), 1500ms).body, "words");
  EXPECT_EQ(call(post(chat)).flow, Progress::end);
}

TEST_F(Streams, OllamasLinesAreHeldJudgedAndMadeToRaise) {
  const std::string word = "{\"message\":{\"content\":\"a\"},\"done\":false}\n";
  const std::string done = R"({"done":true,"done_reason":"length"})";
  vendor.play({events({"{\"error\":\"runner died\"}\n"}), events({word, done}), events({word, "{\"mess"})});
  EXPECT_EQ(call(post("/openai/api/chat")).body, word + done);
  EXPECT_EQ(sidecar.last_trace.stop_reason, "length");
  EXPECT_THAT(call(post("/openai/api/chat")).body,
              AllOf(StartsWith(word + R"({"error":"Backstop: connection lost)"), EndsWith("\"}\n")));
}

TEST_F(Streams, AMalformedCallIsRetriedAndThenHandedOverUnchanged) {
  const std::string fumbled = gemini_text("", R"(,"finishReason":"MALFORMED_FUNCTION_CALL")");
  vendor.play({events({fumbled})});
  for (int calls = 0; calls < 2; ++calls) {
    const Reply reply = call(post("/gemini/models/m:streamGenerateContent", "{}", {{"Idempotency-Key", "k"}}));
    EXPECT_EQ(reply.body, fumbled);
    EXPECT_EQ(reply.flow, Progress::end);
    EXPECT_NE(reply["backstop-attempts"], "0");
  }
  EXPECT_GT(requests(), 5U);
}

TEST_F(Streams, ASecondGenerationIsACut) {
  const auto opening = [](std::string_view id) {
    return typed("message_start", fmt::format(R"("message":{{"id":"{}"}})", id));
  };
  const std::string rest = message_text("whole") + typed("message_stop");
  vendor.play({events({opening("a"), message_text("hal"), opening("b") + rest}, 1s)});
  const Reply live = call(post(messages));
  EXPECT_EQ(live.flow, Progress::cut);
  EXPECT_THAT(live.body,
              AllOf(StartsWith(opening("a") + message_text("hal") + "event: error"), Not(HasSubstr("whole"))));

  vendor.play({events({opening("a"), opening("b") + rest}), events({opening("c"), opening("c") + rest})});
  EXPECT_EQ(call(post(messages)).body, opening("c") + opening("c") + rest);
}

}  // namespace
}  // namespace backstop::test
