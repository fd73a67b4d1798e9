#include <fmt/format.h>

#include "tests/unit/pipeline/pipeline_test.hpp"

namespace backstop::test {
namespace {

using AgentLoops = PipelineTest;

Script message(int block, std::string_view stop_reason) {
  return json(
      200, fmt::format(R"({{"content":[{}],"stop_reason":"{}","usage":{{"output_tokens":5}}}})", block, stop_reason));
}

TEST_F(AgentLoops, APausedTurnIsASuccessThatIsContinuedOnlyWhereConfigured) {
  vendor.play({message(0, "pause_turn"), message(1, "pause_turn"), message(2, "end_turn")});
  EXPECT_EQ(call(post(messages, R"({"messages":[]})"))["backstop-stop-reason"], "pause_turn");
  configure("pause_turn: {}");
  EXPECT_EQ(call(post(messages, R"({"messages":[]})")).body,
            R"({"content":[1,2],"stop_reason":"end_turn","usage":{"output_tokens":10}})");
  EXPECT_EQ(vendor.seen.at(2).body(), R"({"messages":[{"role":"assistant","content":[1]}]})");
}

TEST_F(AgentLoops, AFailedContinuationGivesTheMessageSoFar) {
  configure("pause_turn: {}");
  vendor.play({message(1, "pause_turn"), json(400)});
  const Reply reply = call(post(messages, R"({"messages":[]})"));
  EXPECT_EQ(reply.status, 200);
  EXPECT_THAT(reply.body, StartsWith(R"({"content":[1],"stop_reason":"pause_turn")"));
}

TEST_F(AgentLoops, ContinuationsAreBounded) {
  configure("pause_turn: {max_continuations: 2}");
  vendor.play({message(1, "pause_turn")});
  EXPECT_THAT(call(post(messages, R"({"messages":[]})")).body, StartsWith(R"({"content":[1,1,1],)"));
}

TEST_F(AgentLoops, AToolsFailureBecomesAToolResult) {
  configure("error_format: tool_result");
  vendor.play({failing(Cause::dropped)});
  const Reply reply = call(post(batches, "{}", {{"Backstop-Tool-Use-Id", "toolu_1"}}));
  EXPECT_EQ(reply.status, 502);
  EXPECT_THAT(reply.body, AllOf(StartsWith(R"({"type":"tool_result","tool_use_id":"toolu_1","is_error":true,)"),
                                HasSubstr("do not repeat it")));
}

}  // namespace
}  // namespace backstop::test
