#include "tests/unit/pipeline/pipeline_test.hpp"

namespace backstop::test {
namespace {

using namespace wire;

const std::string converse = "/bedrock/model/us.claude-v1%3A0/converse";
const std::string converse_streamed = converse + "-stream";
const std::string invoke_streamed = "/bedrock/model/m/invoke-with-response-stream";

const std::string converse_start = aws_frame("messageStart", R"({"role":"assistant"})");
const std::string converse_text = aws_frame("contentBlockDelta", R"({"delta":{"text":"Hi"}})");
const std::string converse_stop = aws_frame("messageStop", R"({"stopReason":"end_turn"})");
const std::string converse_usage =
    aws_frame("metadata", R"({"usage":{"inputTokens":3,"cacheReadInputTokens":4,"outputTokens":2}})");
const std::string whole_conversation = converse_start + converse_text + converse_stop + converse_usage;

Script frames(const std::vector<std::string>& pieces, Duration gap = 1s) {
  return events(pieces, gap).with("Content-Type", "application/vnd.amazon.eventstream");
}

class BedrockRoute : public PipelineTest {
 protected:
  BedrockRoute() { use(""); }

  void use(std::string_view keys) {
    sidecar.reload(settings_of(fmt::format("routes: {{bedrock: {{upstream: 'http://aws', breaker: off, {}}}}}", keys)));
  }

  /// Whether the client got these bytes, then only our exception, and then an abort.
  static bool raises_after(const Reply& reply, const std::string& relayed) {
    if (reply.flow != Progress::cut || !reply.body.starts_with(relayed)) return false;
    const auto rest = std::string_view(reply.body).substr(relayed.size());
    const auto last = aws_event_framer()->next(rest);
    return last && last->size == rest.size() && last->is_exception && last->name == "modelStreamErrorException" &&
           JsonView(last->data)["message"].is_set();
  }
};

TEST_F(BedrockRoute, AStreamIsRelayedUnchangedWhereverItIsSplit) {
  for (std::size_t at = 1; at < whole_conversation.size(); ++at) {
    vendor.play({frames({whole_conversation.substr(0, at), whole_conversation.substr(at)})});
    const Reply reply = call(post(converse_streamed, "{}"));
    ASSERT_TRUE(reply.body == whole_conversation && reply.flow == Progress::end) << at;
  }
  EXPECT_EQ(sidecar.last_trace.model, "us.claude-v1:0");
  EXPECT_EQ(sidecar.last_trace.usage(), (Usage{7, 2, 4}));
  EXPECT_EQ(sidecar.last_trace.stop_reason, "end_turn");
}

TEST_F(BedrockRoute, AStreamThatEndsAtAnyByteIsRetriedOrRaisesUntilItsMessageHasStopped) {
  const std::string said = converse_start + converse_text;
  for (std::size_t size = 0; size < whole_conversation.size(); ++size) {
    vendor.play({frames({whole_conversation.substr(0, size)}), frames({whole_conversation})});
    const Reply reply = call(post(converse_streamed, "{}"));
    if (size < said.size()) {
      ASSERT_TRUE(reply.body == whole_conversation) << size;
    } else if (size < said.size() + converse_stop.size()) {
      ASSERT_TRUE(raises_after(reply, said)) << size;
    } else {
      ASSERT_TRUE(reply.body == said + converse_stop && reply.flow == Progress::end) << size;
    }
  }
}

TEST_F(BedrockRoute, AFrameWithAnyWrongByteIsACutAtOnce) {
  for (std::size_t at = 0; at < converse_stop.size(); ++at) {
    std::string damaged = converse_stop;
    damaged[at] ^= 0x40;
    vendor.play({frames({converse_text, damaged}).then(Script::Ending::stall)});
    const Reply reply = call(post(converse_streamed, "{}"));
    ASSERT_TRUE(raises_after(reply, converse_text) && reply.took == 2s) << at;
  }
}

TEST_F(BedrockRoute, AFramePastTheLimitIsRefusedByItsFirstBytes) {
  const std::string start = aws_frame("contentBlockDelta", std::string(24 * mib + 1, ' ')).substr(0, 12);
  vendor.play({frames({converse_text, start}).then(Script::Ending::stall)});
  EXPECT_EQ(call(post(converse_streamed, "{}")).took, 2s);
  EXPECT_EQ(sidecar.last_trace.cut, Cause::bad_response);
}

TEST_F(BedrockRoute, AnExceptionBeforeContentBecomesTheStatusThatItMeans) {
  const auto given_up = [&](const std::string& exception) {
    vendor.play({frames({converse_start, aws_frame("contentBlockDelta", R"({"delta":{"text":""}})"), exception})});
    const Reply reply = call(post(converse_streamed, fmt::format(R"({{"n":{}}})", requests())));
    return fmt::format("{} {} {} x{}", reply.status, reply["x-amzn-errortype"], JsonView(reply.body)["message"].text(),
                       reply["backstop-attempts"]);
  };
  EXPECT_EQ(given_up(aws_exception("validationException")), "400 ValidationException No. x1");
  EXPECT_EQ(given_up(aws_exception("throttlingException")), "429 ThrottlingException No. x5");
  EXPECT_EQ(given_up(aws_exception("modelTimeoutException")), "408 ModelTimeoutException No. x5");
  EXPECT_EQ(given_up(aws_exception("modelStreamErrorException")), "503 ModelStreamErrorException No. x5");
  EXPECT_EQ(given_up(aws_exception("modelStreamErrorException", R"({"message":"Bad.","originalStatusCode":400})")),
            "400 ModelStreamErrorException Bad. x1");
  EXPECT_EQ(given_up(aws_exception("novelException")), "500 NovelException No. x5");
}

TEST_F(BedrockRoute, AnExceptionThatAClientMayPassOverIsFollowedByOneThatRaises) {
  vendor.play({frames({converse_text, aws_exception("throttlingException")}),
               frames({converse_text, aws_exception("novelException")})});
  EXPECT_TRUE(call(post(converse_streamed, "{}")).body == converse_text + aws_exception("throttlingException"));
  EXPECT_TRUE(raises_after(call(post(converse_streamed, "{}")), converse_text + aws_exception("novelException")));
}

TEST_F(BedrockRoute, AnInvokeStreamNeedsItsModelsFinalEventOnlyWhereWeKnowThat) {
  const auto ends_whole = [&](const std::vector<std::string>& pieces) {
    vendor.play({frames(pieces)});
    return call(post(invoke_streamed, "{}")).flow == Progress::end;
  };
  const std::string claude = aws_chunk(R"({"type":"content_block_delta"})");
  const std::string nova = aws_chunk(R"({"contentBlockDelta":{"delta":{"text":"a"}}})");
  const std::string titan = aws_chunk(R"({"outputText":"a"})");
  EXPECT_FALSE(ends_whole({claude}));
  EXPECT_TRUE(ends_whole({claude, aws_chunk(R"({"type":"message_stop"})")}));
  EXPECT_FALSE(ends_whole({nova, aws_chunk(R"({"contentBlockStop":{}})")}));
  EXPECT_TRUE(ends_whole({nova, aws_chunk(R"({"messageStop":{"stopReason":"end_turn"}})")}));
  EXPECT_TRUE(ends_whole({titan}));
  EXPECT_FALSE(ends_whole({titan, titan.substr(0, 20)}));
  EXPECT_TRUE(ends_whole(
      {titan, aws_chunk(R"({"amazon-bedrock-invocationMetrics":{"inputTokenCount":5,"outputTokenCount":6}})")}));
  EXPECT_EQ(sidecar.last_trace.usage(), (Usage{5, 6}));
}

TEST_F(BedrockRoute, AReplayOfFramesKnowsWhatItSaved) {
  vendor.play({frames({whole_conversation})});
  for (int i = 0; i < 2; ++i)
    EXPECT_TRUE(call(post(converse_streamed, "{}", {{"Idempotency-Key", "k"}})).body == whole_conversation);
  EXPECT_EQ(requests(), 1U);
  EXPECT_EQ(sidecar.last_trace.saved, (Usage{7, 2, 4}));
}

TEST_F(BedrockRoute, APlainAnswerMayHaveItsUsageInHeaders) {
  vendor.play({json(200, R"({"embedding":[1]})").with("x-amzn-bedrock-input-token-count", "9")});
  call(post("/bedrock/model/amazon.titan-embed/invoke", "{}"));
  EXPECT_EQ(sidecar.last_trace.usage(), (Usage{9}));
}

TEST_F(BedrockRoute, AnErrorIsKnownByItsHeader) {
  const auto meaning = [&](int status, std::string type, std::string_view words) {
    vendor.play({json(status, fmt::format(R"({{"message":"{}"}})", words)).with("x-amzn-errortype", std::move(type)),
                 json(200)});
    call(post(converse, "{}"));
    const auto& attempts = sidecar.last_trace.attempts;
    return fmt::format("{} {} x{}", attempts.front().error_code, name_of(attempts.front().fault), attempts.size());
  };
  EXPECT_EQ(meaning(429, "ThrottlingException:http://internal/", "Too many tokens"),
            "ThrottlingException rate_limit x2");
  EXPECT_EQ(meaning(429, "aws.bedrock#ThrottlingException", "Too many tokens per day"), "ThrottlingException quota x1");
  EXPECT_EQ(meaning(424, "ModelErrorException", ""), "ModelErrorException unavailable x2");
  EXPECT_EQ(meaning(400, "ServiceQuotaExceededException", ""), "ServiceQuotaExceededException quota x1");
  EXPECT_EQ(meaning(400, "ValidationException", "Input is too long"), "ValidationException context_length x1");
  EXPECT_EQ(meaning(400, "ValidationException", "The model identifier is invalid"), "ValidationException not_found x1");
}

TEST_F(BedrockRoute, AwsClientsCanReadOurErrorsAndAreStoppedByAFinalStatus) {
  vendor.play({failing(Cause::connect)});
  const Reply reply = call(post(converse, "{}"));
  EXPECT_EQ(reply["x-amzn-errortype"], "ServiceUnavailableException");
  EXPECT_EQ(JsonView(reply.body)["message"].text(), "Backstop: as scripted");

  use("retry: {final_status: 424}");
  vendor.play({json(429).with("x-amzn-errortype", "ThrottlingException")});
  EXPECT_EQ(call(post(converse, "[]"))["x-amzn-errortype"], "GaveUpException");
}

TEST_F(BedrockRoute, AnInjectedCutBreaksOffBetweenFrames) {
  use("faults: {rate: 1, kinds: [cut]}");
  vendor.play({frames({whole_conversation})});
  EXPECT_TRUE(raises_after(call(post(converse_streamed, "{}")), converse_start + converse_text));
}

}  // namespace
}  // namespace backstop::test
