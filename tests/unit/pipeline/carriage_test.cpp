#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tests/unit/pipeline/pool_test.hpp"

namespace backstop::test {
namespace {

using namespace wire;

constexpr std::string_view on_bedrock =
    "vendor: bedrock, region: us-east-1, models: {'claude-*': 'us.anthropic.claude-*-v1:0'}";
constexpr std::string_view on_vertex = "vendor: vertex, region: global, project: shop";

class Carried : public PoolTest {
 protected:
  void use(std::string_view member) { configure(fmt::format("breaker: off, pool: [{{{}}}]", member)); }

  /// The URL and the body that it left with, or our reason not to send it.
  std::string sent_as(const std::string& path, std::string_view body, const std::vector<Headers::Field>& headers = {}) {
    vendor.seen.clear();
    last = call(post(path, body, headers));
    if (vendor.seen.empty()) return std::string(JsonView(last.body)["error"]["message"].text());
    const Seen& seen = vendor.seen.back();
    return fmt::format("{}{} {}", seen.host, seen.request.target, seen.body());
  }

  void play_frames(const std::vector<std::string>& frames) {
    scripts["bedrock-runtime.us-east-1.amazonaws.com"] =
        events(frames, 1s).with("Content-Type", "application/vnd.amazon.eventstream");
  }
};

TEST_F(Carried, MessagesGoToBedrockWithOnlyTheirEnvelopeChanged) {
  use(fmt::format("{}, drop_betas: ['b-*'], drop_fields: [metadata]", on_bedrock));
  EXPECT_EQ(sent_as(messages + "?beta=true",
                    R"({ "model": "claude-x" , "t": 0.70, "stream": true, "metadata": {"model":1} })",
                    {{"anthropic-beta", "a-1, b-2"}, {"anthropic-beta", "c"}}),
            "bedrock-runtime.us-east-1.amazonaws.com/model/us.anthropic.claude-x-v1%3A0/invoke-with-response-stream "
            R"({ "anthropic_version":"bedrock-2023-05-31","anthropic_beta":["a-1","c"],"t": 0.70 })");
  EXPECT_FALSE(vendor.seen.back().request.headers.find("anthropic-beta"));
  EXPECT_THAT(sent_as(messages, R"({"model":"claude-x"})"),
              ::testing::EndsWith(R"(/invoke {"anthropic_version":"bedrock-2023-05-31"})"));
}

TEST_F(Carried, MessagesGoToVertexAndALargeBodyIsOnlySpliced) {
  use(fmt::format("{}, drop_betas: [b]", on_vertex));
  const std::string text = fmt::format(R"("messages":["{}"],"stream":true)", std::string(3 * mib, 'x'));
  EXPECT_TRUE(sent_as(messages, fmt::format(R"({{{},"model":"c@1"}})", text), {{"anthropic-beta", "a,b"}}) ==
              fmt::format("aiplatform.googleapis.com/v1/projects/shop/locations/global/publishers/anthropic/models/"
                          "c@1:streamRawPredict "
                          R"({{"anthropic_version":"vertex-2023-10-16",{}}})",
                          text));
  EXPECT_EQ(vendor.seen.back().request.headers.get("anthropic-beta"), "a");
}

TEST_F(Carried, AnyChoiceOfDroppedFieldsLeavesTheRestAsItWas) {
  for (unsigned dropped = 1; dropped < 16; ++dropped) {
    std::vector<std::string> names;
    std::vector<std::string> kept;
    for (unsigned i = 0; i < 4; ++i) {
      const bool drops = (dropped >> i & 1U) != 0;
      (drops ? names : kept).push_back(drops ? fmt::format("k{}", i) : fmt::format(R"("k{0}":[{0}])", i));
    }
    use(fmt::format("drop_fields: [{}]", fmt::join(names, ",")));
    EXPECT_EQ(sent_as(chat, R"({"k0":[0],"k1":[1],"k2":[2],"k3":[3]})"),
              fmt::format("primary/v1/chat/completions {{{}}}", fmt::join(kept, ",")));
  }
}

TEST_F(Carried, ChatGoesToEachVendorsOwnEndpoint) {
  const auto url_at = [&](std::string_view member) {
    use(fmt::format("{}, model: x", member));
    return sent_as("/openai/openai/deployments/d/chat/completions?api-version=1", R"({"model":"d"})");
  };
  EXPECT_EQ(url_at("vendor: gemini"),
            R"(generativelanguage.googleapis.com/v1beta/openai/chat/completions {"model":"x"})");
  EXPECT_EQ(url_at("vendor: anthropic"), R"(api.anthropic.com/v1/chat/completions {"model":"x"})");
  EXPECT_EQ(url_at("vendor: groq"), R"(api.groq.com/openai/v1/chat/completions {"model":"x"})");
  EXPECT_EQ(url_at("vendor: groq, upstream: 'http://own/its/base'"), R"(own/chat/completions {"model":"x"})");
  EXPECT_EQ(url_at("name: same"), R"(primary/openai/deployments/x/chat/completions?api-version=1 {"model":"x"})");
}

TEST_F(Carried, ACallThatNoTargetCanTakeIsRefusedWithTheReason) {
  use(on_bedrock);
  EXPECT_THAT(sent_as(messages, R"({"model":"other"})"), HasSubstr("member 1 does not have 'other' in its models"));
  EXPECT_EQ(last.status, 400);
  EXPECT_THAT(sent_as(messages + "/count_tokens", R"({"model":"claude-x"})"), HasSubstr("is not carried"));
  use(on_vertex);
  for (const auto* model : {"..", "a/../../b", "a?b", ""})
    EXPECT_THAT(sent_as(messages, fmt::format(R"({{"model":"{}"}})", model)), HasSubstr("needs a model's name"));
  use("model: small");
  EXPECT_THAT(sent_as("/openai/v1/embeddings", R"({"model":"e"})"), HasSubstr("only for a generation"));
  EXPECT_EQ(sent_as("/openai/v1/fine_tuning/jobs", R"({"model":"e"})"), R"(primary/v1/fine_tuning/jobs {"model":"e"})");
}

TEST_F(Carried, ChatIsNotTakenWhereAPartOfItWouldBeIgnored) {
  use("vendor: anthropic, model: c, drop_fields: [seed]");
  const auto is_sent = [&](std::string_view members) {
    sent_as(chat, fmt::format(R"({{"model":"m",{}}})", members));
    return last.status == 200;
  };
  EXPECT_TRUE(is_sent(
      R"("seed":1,"response_format":{"type":"text"},"logprobs":false,"presence_penalty":0.0,"tools":[{"function":{"strict":false}}])"));
  for (const auto* members :
       {R"("response_format":{"type":"json_object"})", R"("tools":[{"function":{"strict":true}}])",
        R"("reasoning_effort":"low")", R"("frequency_penalty":0.5)", R"("messages":[{"content":[{"type":"file"}]}])"})
    EXPECT_FALSE(is_sent(members)) << members;
}

TEST_F(Carried, BedrocksFramesBecomeAnthropicsEventsAndACutStillRaises) {
  use(on_bedrock);
  const std::string body = R"({"model":"claude-x","stream":true})";
  const std::string delta = aws_chunk(R"({"type":"content_block_delta"})");
  const std::string stop = aws_chunk("{\n\"type\":\"message_stop\"}");
  play_frames({delta.substr(0, 9), delta.substr(9) + stop});
  sent_as(messages, body);
  EXPECT_EQ(last.body, typed("content_block_delta") + typed("message_stop"));
  EXPECT_EQ(last["content-type"], "text/event-stream");

  for (const std::string& ending :
       {stop.substr(0, 30), std::string(stop).replace(40, 1, "!"), aws_exception("throttlingException")}) {
    play_frames({delta, ending});
    sent_as(messages, body);
    EXPECT_EQ(last.flow, Progress::cut);
    EXPECT_THAT(last.body, ::testing::StartsWith(typed("content_block_delta") + "event: error\n"));
  }
}

TEST_F(Carried, AnotherVendorsErrorHasTheRoutesShapeAndTheLogNamesTheKeyForIt) {
  use(on_bedrock);
  play_frames({aws_exception("throttlingException")});
  sent_as(messages, R"({"model":"claude-x","stream":true})");
  EXPECT_EQ(last.status, 429);
  EXPECT_EQ(JsonView(last.body)["error"]["type"].text(), "rate_limit_error");

  scripts.begin()->second =
      json(400, R"({"message":"invalid beta flag"})").with("x-amzn-errortype", "ValidationException");
  sent_as(messages, R"({"model":"claude-y"})");
  EXPECT_EQ(
      last.body,
      R"({"type":"error","error":{"type":"invalid_request_error","message":"invalid beta flag","code":"ValidationException"}})");
  EXPECT_EQ(sidecar.last_trace.attempts.back().fix, "drop_betas");

  use("vendor: gemini, upstream: 'http://g'");
  scripts["g"] =
      json(400, R"([{"error":{"code":400,"message":"Unknown name \"store\"","status":"INVALID_ARGUMENT"}}])");
  sent_as(chat, "{}");
  EXPECT_EQ(JsonView(last.body)["error"]["message"].decoded(), "Unknown name \"store\"");
  EXPECT_EQ(sidecar.last_trace.attempts.back().fix, "drop_fields");
}

TEST_F(Carried, APausedTurnGoesOnInItsCloudsForm) {
  configure(fmt::format("pause_turn: {{max_continuations: 1}}, pool: [{{{}}}]", on_vertex));
  scripts["aiplatform.googleapis.com"] = json(200, R"({"content":[1],"stop_reason":"pause_turn"})");
  EXPECT_THAT(
      sent_as(messages, R"({"model":"c","messages":[]})"),
      ::testing::EndsWith(
          R"(/c:rawPredict {"anthropic_version":"vertex-2023-10-16","messages":[{"role":"assistant","content":[1]}]})"));
}

}  // namespace
}  // namespace backstop::test
