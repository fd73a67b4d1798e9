#include "tests/unit/pipeline/gate_test.hpp"

namespace backstop::test {
namespace {

using Outages = GateTest;

TEST_F(Outages, RetriesParkAndDrainBehindNewCalls) {
  fail_for(40s);
  auto backlog = begin_calls(200, 200ms);
  EXPECT_LE(requests(), 203U);
  EXPECT_EQ(sidecar.shared.gates.totals().parked, 200U);
  EXPECT_EQ(call(numbered(1)).took, 10ms);

  const std::size_t before = requests();
  loop.pass(10s);
  EXPECT_NEAR(static_cast<double>(requests() - before), 20, 1);  // 0.4 of 5 calls a second
  EXPECT_THAT(finish(std::move(backlog)), all_are(200));
  EXPECT_NE(story_of(sidecar.last_trace).find("(outage)"), std::string::npos);
}

TEST_F(Outages, WithNoNewCallsAFewProbesFindItsEnd) {
  fail_for(1min, 529);
  EXPECT_THAT(finish(begin_calls(8)), all_are(200));
  EXPECT_LE(requests(), 8U * 4);
}

TEST_F(Outages, ABriefOneDrainsQuicklyHoweverSlowItsFailuresWere) {
  vendor.decide = [start = now()](const Seen& /*seen*/) {
    return now() < start + 1s ? json(502).after(20s) : json(200);
  };
  for (const Reply& reply : finish(begin_calls(5, 100ms))) EXPECT_LT(reply.took, 28s);
}

TEST_F(Outages, PatienceEndsWithTheVendorsAnswerAndAFreeClient) {
  configure("patience: 2s");
  fail_for(1h);
  const auto replies = finish(begin_calls(30, 100ms));
  EXPECT_THAT(replies[5].took, between(2s, 2100ms));
  EXPECT_EQ(replies.back().took, 10ms);
  for (const Reply& reply : {replies[5], replies.back()}) {
    EXPECT_EQ(reply.status, 500);
    EXPECT_EQ(reply["backstop-gave-up"], "outage");
    EXPECT_EQ(reply["retry-after"], "1");
    EXPECT_EQ(reply["x-should-retry"], "");
  }
}

TEST_F(Outages, AParkedCallIsAnsweredBeforeItsClientsTimeout) {
  fail_for(1h);
  const auto others = begin_calls(50);
  const Reply reply = call(numbered(1, {{"x-stainless-timeout", "5"}}));
  EXPECT_EQ(reply.took, 4s);
  EXPECT_EQ(reply["backstop-gave-up"], "outage");
}

TEST_F(Outages, AfterItACallGoesOutOfTurnRatherThanFail) {
  fail_for(20s);
  const auto backlog = begin_calls(95, 200ms);
  auto hurried = begin(numbered(1, {{"x-stainless-timeout", "5"}}));
  const auto later = begin_calls(10, 200ms);
  EXPECT_EQ(loop.run(std::move(hurried)).status, 200);
}

TEST_F(Outages, AResendDrawsOnTheSamePatience) {
  configure("patience: 10s");
  fail_for(1h);
  auto first = begin(numbered(1));
  const auto others = begin_calls(100, 10ms);
  EXPECT_GE(loop.run(std::move(first)).took, 10s);
  EXPECT_EQ(call(numbered(1)).took, 10ms);
}

TEST_F(Outages, OneCallsResendsAreNotSeveralCalls) {
  fail_for(1h);
  for (int i = 0; i < 5; ++i) call(numbered(1));
  EXPECT_EQ(sidecar.shared.gates.totals().down, 0U);
}

TEST_F(Outages, NothingParksWhereThePolicySaysSo) {
  for (const auto* keys : {"patience: 0s", "breaker: off", "vendor: generic, repeatable: true"}) {
    configure(keys);
    fail_for(1h);
    for (const Reply& reply : finish(begin_calls(10)))
      EXPECT_EQ(reply["backstop-gave-up"], "attempts_exhausted") << keys;
    EXPECT_EQ(story_of(sidecar.last_trace).find("outage"), std::string::npos) << keys;
  }
}

TEST_F(Outages, ParkedRetriesAreNotTheBudgets) {
  configure("retry: {budget: {ratio: 0, min_per_second: 0.1}}");
  fail_for(5s);
  EXPECT_THAT(finish(begin_calls(50)), all_are(200));
}

TEST_F(Outages, CallsGoStraightToAFallbackWhileOneInFiveSecondsTriesThePrimary) {
  configure(with_fallback);
  fail_for(30s);
  EXPECT_THAT(finish(begin_calls(290, 100ms)), all_are(200));
  EXPECT_EQ(requests_at("primary"), 2 + 6);
  finish(begin_calls(60, 100ms));
  EXPECT_EQ(call(numbered(1))["backstop-upstream"], "http://primary");
}

TEST_F(Outages, TwoBadPromptsDivertNobodyElse) {
  configure(with_fallback);
  fail_for(100ms);
  finish(begin_calls(2));
  loop.pass(100ms);
  finish(begin_calls(10, 100ms));
  EXPECT_EQ(requests_at("second"), 2);
}

TEST_F(Outages, ACallThatCannotFallBackIsNeverBlocked) {
  configure(with_fallback);
  fail_for(1s);
  finish(begin_calls(10, 100ms));
  const Reply reply = call(post(chat, R"({"model":"m","previous_response_id":"r"})"));
  EXPECT_EQ(reply["backstop-upstream"], "http://primary");
  EXPECT_EQ(reply.took, 10ms);
}

TEST_F(Outages, CallsWaitForThePrimaryAndNotForADeadFallback) {
  configure(with_fallback);
  fail_for(20s, 500, 500);
  EXPECT_THAT(finish(begin_calls(100, 200ms)), all_are(200));
}

TEST_F(Outages, ACallIsNotSentOnToAFallbackThatAskedForTime) {
  configure(fmt::format("retry: {{backoff: {{base: 9s, jitter: none}}}}, {}", with_fallback));
  vendor.decide = [](const Seen& seen) {
    return seen.host == "primary" ? json(500) : json(429).with("Retry-After", "2");
  };
  for (const Reply& reply : finish(begin_calls(3))) EXPECT_EQ(reply["backstop-attempts"], "5");
}

TEST_F(Outages, StreamsThatKeepBreakingLateDivertToAFallback) {
  configure(with_fallback);
  vendor.play({events({wire::chat_text("a")}, 10ms).then(Script::Ending::drop)});
  finish(begin_calls(12, 100ms));
  EXPECT_EQ(requests_at("primary"), 8 + 1);
}

TEST_F(Outages, OurOwnTroublesAreNotTheVendors) {
  vendor.play({failing(Cause::out_of_descriptors)});
  finish(begin_calls(20));
  EXPECT_EQ(sidecar.shared.gates.totals().down, 0U);
}

TEST_F(Outages, ABlipsCallsAreAllBackRightAfterIt) {
  configure("retry: {backoff: {base: 20s, jitter: none}}");
  fail_for(500ms);
  for (const Reply& reply : finish(begin_calls(20))) EXPECT_THAT(reply.took, between(500ms, 700ms));
}

TEST_F(Outages, APrimaryThatIsSilentUntilItsClientsLeaveIsLeft) {
  configure(with_fallback);
  vendor.decide = [](const Seen& seen) { return json(200).after(seen.host == "primary" ? 1h : 0s); };
  for (int i = 0; i < 5; ++i) call_and_leave(numbered(i, {{"x-stainless-timeout", "4"}}), 300ms);
  for (int i = 0; i < 3; ++i) EXPECT_EQ(call_and_leave(numbered(10 + i, {{"x-stainless-timeout", "2"}}), 2s).status, 0);
  EXPECT_EQ(call(numbered(20))["backstop-upstream"], "http://second");
}

}  // namespace
}  // namespace backstop::test
