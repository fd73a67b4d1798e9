#include "tests/unit/pipeline/pipeline_test.hpp"

namespace backstop::test {
namespace {

class InjectedFaults : public PipelineTest {
 protected:
  void inject(std::string_view kind, std::string_view more = "retry: {max_attempts: 1}") {
    configure(fmt::format("faults: {{rate: 1, kinds: [{}]}}, cooldown: off, breaker: off, {}", kind, more));
  }

  static Script stream() {
    return events(
        {wire::chat_role() + wire::chat_text("a") + wire::chat_text("b") + wire::chat_finish() + wire::chat_done()});
  }
};

TEST_F(InjectedFaults, LookLikeTheVendorsOwnAndAreMarked) {
  for (const auto& [kind, path, status, words] : std::vector<std::tuple<std::string, std::string, int, std::string>>{
           {"rate_limit", chat, 429, "rate_limit_exceeded"},
           {"overload", chat, 503, "server_error"},
           {"overload", messages, 529, "overloaded_error"},
           {"error", "/gemini/v1beta/models/m:generateContent", 500, "INTERNAL"},
           {"hang", chat, 504, "injected"},
           {"cut", chat, 502, "injected"}}) {
    inject(kind);
    const Reply reply = call(post(path));
    EXPECT_EQ(reply.status, status) << kind;
    EXPECT_THAT(reply.body, HasSubstr(words));
    EXPECT_EQ(reply["backstop-warning"], "injected faults: " + kind);
  }
  EXPECT_EQ(requests(), 0U);
}

TEST_F(InjectedFaults, AHangLastsUntilItsTimeout) {
  inject("hang");
  EXPECT_EQ(call(post(chat)).took, 1min);
  inject("hang", "retry: {max_attempts: 1}, timeouts: {attempt: 90s}");
  EXPECT_EQ(call(post(chat)).took, 90s);
}

TEST_F(InjectedFaults, AStreamIsCutAfterItsFirstContent) {
  inject("cut");
  vendor.play({stream()});
  const Reply reply = call(post(chat, R"({"stream":true})"));
  EXPECT_EQ(reply.flow, Progress::cut);
  EXPECT_THAT(reply.body, StartsWith(wire::chat_role() + wire::chat_text("a") + R"(data: {"error")"));
  EXPECT_EQ(reply["backstop-warning"], "injected faults: cut");
}

TEST_F(InjectedFaults, EachSideEffectRunsOnceHoweverOftenItsClientMustTry) {
  configure("faults: {rate: 0.7}, retry: {max_attempts: 2}");
  vendor.play({json(200)});
  int failures = 0;
  for (std::size_t key = 1; key <= 100; ++key) {
    const std::string name = std::to_string(key);
    while (call(post(batches, R"({"stream":true})", {{"Idempotency-Key", name}})).status != 200)
      ASSERT_LT(++failures, 1000);
    EXPECT_EQ(requests(), key);
  }
  EXPECT_GT(failures, 50);
}

TEST_F(InjectedFaults, NoOtherReplicaCoolsDownForOne) {
  int announced = 0;
  sidecar.shared.gates.announce_with([&](std::uint64_t /*key*/, Duration /*hint*/) { ++announced; });
  configure("faults: {rate: 1, kinds: [rate_limit]}");
  EXPECT_EQ(call(post(chat)).status, 429);
  EXPECT_EQ(announced, 0);
}

}  // namespace
}  // namespace backstop::test
