#include "tests/support/tokens.hpp"
#include "tests/unit/pipeline/gate_test.hpp"

namespace backstop::test {
namespace {

using Pacing = GateTest;

TEST_F(Pacing, AStatedLimitIsKeptInOrderAndUsesNoAttempts) {
  configure("pacing: {requests_per_minute: 50}, retry: {max_attempts: 1}");
  vendor.play({json(200).after(1s)});
  EXPECT_THAT(finish(begin_calls(60)), all_are(200));
  EXPECT_EQ(times()[48], 0s);  // one is the reserve
  EXPECT_THAT(times()[59], between(12s, 13300ms));
  EXPECT_TRUE(std::ranges::is_sorted(vendor.seen, {}, &Seen::body));
  EXPECT_NE(story_of(sidecar.last_trace).find("(rate_limited)"), std::string::npos);
}

TEST_F(Pacing, ALargePromptIsNotStarved) {
  configure("pacing: {tokens_per_minute: 600}");
  vendor.play({json(200).after(1s)});
  const auto before = begin_calls(100);
  auto large = begin(post(chat, fmt::format(R"({{"model":"m","input":"{}"}})", std::string(2000, 'x'))));
  const auto after = begin_calls(20, 100ms);
  EXPECT_EQ(loop.run(std::move(large)).status, 200);
  EXPECT_GT(vendor.seen.at(100).body().size(), 2000U);
}

TEST_F(Pacing, AHighPriorityCallGoesFirst) {
  configure("pacing: {requests_per_minute: 100}");
  vendor.play({json(200).after(1s)});
  const auto batch = begin_calls(150);
  EXPECT_EQ(call(numbered(1, {{"Backstop-Priority", "HIGH"}})).took, 1s);
  EXPECT_GT(call(numbered(2)).took, 30s);
  EXPECT_EQ(call(numbered(3, {{"Backstop-Priority", "urgent"}})).status, 400);
}

TEST_F(Pacing, ACallThatCannotWaitIsToldSoAtOnce) {
  configure("pacing: {requests_per_minute: 10}");
  vendor.play({json(200)});
  const auto batch = begin_calls(13);
  const Reply reply = call(numbered(1, {{"x-stainless-timeout", "10"}}));
  EXPECT_EQ(std::tie(reply.status, reply.took), std::tuple(429, 0s));
  EXPECT_EQ(reply["backstop-gave-up"], "rate_limited");
  EXPECT_EQ(reply["retry-after"], "24");
  EXPECT_EQ(reply["x-should-retry"], "");
}

TEST_F(Pacing, AClientThatLeavesGivesUpItsPlace) {
  configure("pacing: {requests_per_minute: 1}");
  vendor.play({json(200)});
  call(numbered(1));
  call_and_leave(numbered(2), 10s);
  EXPECT_EQ(call(numbered(3)).took, 50s);
}

TEST_F(Pacing, AFallbackTakesWhatWouldHaveToWait) {
  configure(fmt::format("pacing: {{requests_per_minute: 10}}, {}", with_fallback));
  vendor.play({json(200).after(1s)});
  const auto replies = finish(begin_calls(20));
  EXPECT_EQ(requests_at("second"), 9);
  EXPECT_EQ(replies[17].took, 1s);
}

TEST_F(Pacing, HeadersAreIgnoredWhereThePolicySaysSo) {
  vendor.play({json(200).with("x-ratelimit-limit-requests", "6").with("x-ratelimit-remaining-requests", "0")});
  for (const auto& [keys, wait] :
       {std::pair{"", 10s}, {"pacing: off", 0s}, {"cooldown: false", 0s}, {"cooldown: false, pacing: on", 10s}}) {
    configure(keys);
    call(numbered(1));
    EXPECT_EQ(call(numbered(2)).took, wait) << keys;
  }
}

TEST_F(Pacing, CountingTokensUsesNoneOfTheModelsLimit) {
  configure("pacing: {tokens_per_minute: 10}");
  vendor.play({json(200).after(1s)});
  for (const Reply& reply : finish(begin_calls(5, 0s, messages + "/count_tokens"))) EXPECT_EQ(reply.took, 1s);
  EXPECT_EQ(call(numbered(1, {}, messages)).took, 1s);
}

TEST_F(Pacing, CallsUnderALowerLimitHoldUpNoOthers) {
  configure("pacing: {requests_per_minute: 1}");
  vendor.play({json(200)});
  const auto slow = begin_calls(3);
  configure("pacing: {requests_per_minute: 600}");
  for (const Reply& reply : finish(begin_calls(30))) EXPECT_EQ(reply.took, 0s);
}

TEST_F(Pacing, HeadersRefuseCallsOnlyAfterTheVendorHasAndNowAndThenAskAgain) {
  const auto with_no_room = [](int status) {
    return json(status)
        .with("x-ratelimit-limit-requests", "200")
        .with("x-ratelimit-remaining-requests", "0")
        .with("x-ratelimit-reset-requests", "23h59m");
  };
  vendor.play({with_no_room(200), with_no_room(200), with_no_room(429), with_no_room(200)});
  EXPECT_THAT(finish(begin_calls(2, 10ms)), all_are(200));
  EXPECT_EQ(call(numbered(1)).status, 429);
  EXPECT_EQ(call(numbered(2))["backstop-attempts"], "0");
  loop.pass(5s);
  EXPECT_EQ(call(numbered(3)).status, 200);
}

TEST_F(Pacing, AWorkspacesTokenLimitCountsBesideItsOrganisations) {
  vendor.play({json(200)
                   .with("anthropic-ratelimit-tokens-limit", "600")
                   .with("anthropic-ratelimit-tokens-remaining", "0")
                   .with("anthropic-ratelimit-input-tokens-limit", "9000")
                   .with("anthropic-ratelimit-input-tokens-remaining", "9000")});
  call(numbered(1, {}, messages));
  EXPECT_GT(call(numbered(2, {}, messages)).took, 400ms);
}

TEST_F(Pacing, ARefreshedTokenKeepsItsLimit) {
  configure("pacing: {requests_per_minute: 1}");
  vendor.play({json(200)});
  const auto wait_under = [&](const std::string& token, std::string_view project) {
    return call(numbered(1, {{"Authorization", "Bearer " + token}},
                         fmt::format("/gemini/v1/projects/{}/models/m:generateContent", project)))
        .took;
  };
  wait_under("ya29.first", "a");
  EXPECT_EQ(wait_under("ya29.second", "a"), 1min);
  EXPECT_EQ(wait_under("ya29.second", "b"), 0s);
  wait_under(jwt(R"("appid":"shop")", 1), "a");
  EXPECT_EQ(wait_under(jwt(R"("appid":"shop")", 2), "a"), 1min);
  EXPECT_EQ(wait_under(jwt(R"("appid":"bank")", 2), "a"), 0s);
}

TEST_F(Pacing, OneRefusalOrAPromptThatIsTooLargeUsesUpNoStatedLimit) {
  configure("pacing: {tokens_per_minute: 600}");
  vendor.play({json(400), json(429), json(200).after(1s)});
  call(post(chat, fmt::format(R"({{"model":"m","input":"{}"}})", std::string(50'000, 'x'))));
  EXPECT_LT(call(numbered(1)).took, 2s);
  for (const Reply& reply : finish(begin_calls(50))) EXPECT_EQ(reply.took, 1s);
}

TEST_F(Pacing, ATraceIdDoesNotMakeAnotherAccount) {
  configure("pacing: {requests_per_minute: 1}");
  vendor.play({json(200)});
  call(numbered(1, {{"Authorization", "a"}, {"x-portkey-trace-id", "1"}}));
  EXPECT_EQ(call(numbered(2, {{"Authorization", "b"}})).took, 0s);
  EXPECT_EQ(call(numbered(3, {{"Authorization", "a"}, {"x-portkey-trace-id", "2"}})).took, 1min);
}

}  // namespace
}  // namespace backstop::test
