#include "proxy/telemetry/call_log.hpp"
#include "tests/unit/pipeline/pipeline_test.hpp"

namespace backstop::test {
namespace {

class GateTest : public PipelineTest {
 protected:
  static Request numbered(int number, const std::vector<Headers::Field>& headers = {}, const std::string& path = chat) {
    return post(path, fmt::format(R"({{"model":"m","seed":{}}})", number), headers);
  }

  /// Begins that many different calls, with a gap after each.
  std::vector<Task<Reply>> begin_calls(int count, Duration gap = 0s, const std::string& path = chat) {
    std::vector<Task<Reply>> calls;
    for (int i = 0; i < count; ++i) {
      calls.push_back(begin(numbered(++begun_, {}, path)));
      loop.pass(gap);
    }
    return calls;
  }

  std::vector<Reply> finish(std::vector<Task<Reply>> calls) {
    std::vector<Reply> replies;
    replies.reserve(calls.size());
    for (auto& each : calls) replies.push_back(loop.run(std::move(each)));
    return replies;
  }

  /// The primary answers `status` for that long, and a fallback always answers `fallbacks`.
  void fail_for(Duration length, int status = 500, int fallbacks = 200) {
    vendor.decide = [this, end = now() + length, status, fallbacks](const Seen& seen) {
      vendor.seen.push_back(seen);
      return json(seen.host != "primary" ? fallbacks : now() < end ? status : 200).after(10ms);
    };
  }

  long requests_at(std::string_view host) const { return std::ranges::count(vendor.seen, host, &Seen::host); }
  static auto all_are(int status) { return ::testing::Each(::testing::Field(&Reply::status, status)); }

 private:
  int begun_ = 1000;
};

using Outages = GateTest;
using Pacing = GateTest;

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
  EXPECT_LE(requests(), 8U * 3 + 4);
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

TEST_F(Pacing, ACallThatWouldBeRefusedNowAndThenAsksTheVendor) {
  vendor.play({json(200)
                   .with("x-ratelimit-limit-requests", "200")
                   .with("x-ratelimit-remaining-requests", "0")
                   .with("x-ratelimit-reset-requests", "23h59m")});
  call(numbered(1));
  EXPECT_EQ(call(numbered(2))["backstop-gave-up"], "rate_limited");
  loop.pass(5s);
  EXPECT_EQ(call(numbered(3)).status, 200);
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

TEST_F(GateTest, ParkedAndPacedCallsWaitSideBySide) {
  configure("pacing: {requests_per_minute: 10}");
  fail_for(3s);
  auto calls = begin_calls(12);
  loop.pass(500ms);
  const GateTable::Totals waiting = sidecar.shared.gates.totals();
  EXPECT_EQ(std::tie(waiting.parked, waiting.paced), std::tuple(9U, 3U));
  EXPECT_THAT(finish(std::move(calls)), all_are(200));
}

TEST_F(GateTest, AnOverloadedQueueSendsOnlyCallsThatCanFinish) {
  configure("max_in_flight: 4, timeouts: {total: 1s}");
  vendor.play({json(200).after(400ms)});
  const auto replies = finish(begin_calls(200, 50ms));
  EXPECT_GE(std::ranges::count(replies, 200, &Reply::status), 100);
  EXPECT_LE(requests(), 108U);
  EXPECT_EQ(sidecar.shared.gates.totals().down, 0U);
}

TEST_F(GateTest, ASideEffectIsNotFirstSentAfterItsClientTimedOut) {
  configure("max_in_flight: 1");
  vendor.play({json(200).after(6s)});
  const auto ahead = begin_calls(1);
  call_and_leave(numbered(1, {{"x-stainless-timeout", "2"}}, batches), 2s);
  loop.pass(1min);
  EXPECT_EQ(requests(), 1U);
}

TEST_F(GateTest, AHiddenTimeoutThatFiredInAWaitBoundsTheNextWaits) {
  for (const auto* keys : {"", "pacing: {requests_per_minute: 1}"}) {
    configure(keys);
    vendor.play({json(429).with("Retry-After", "40")});
    call_and_leave(numbered(1), 1s);
    EXPECT_EQ(call_and_leave(numbered(2, {{"x-stainless-retry-count", "0"}}), 10s).took, 10s);

    const Reply resent = call(numbered(2, {{"x-stainless-retry-count", "1"}}));
    EXPECT_EQ(std::tie(resent.status, resent.took), std::tuple(429, 0s));
    EXPECT_EQ(resent["retry-after"], "29");
    EXPECT_EQ(resent["x-should-retry"], "");
    loop.pass(5min);
  }
}

TEST_F(GateTest, WhileMostCallsSucceedACooldownRefusesNobodyAndSparesTheUrgent) {
  vendor.play({json(200)});
  finish(begin_calls(20));
  vendor.play({json(429).with("Retry-After", "38"), json(200)});
  const auto refused = begin_calls(1, 1s);
  EXPECT_EQ(call(numbered(1, {{"x-stainless-timeout", "30"}})).status, 200);
  EXPECT_EQ(call(numbered(2, {{"Backstop-Priority", "high"}})).took, 0s);
  EXPECT_GE(call(numbered(3)).took, 37s);
}

TEST_F(GateTest, HintedRetriesAndFallbacksAreNotTheBudgets) {
  const std::string_view no_budget = "retry: {budget: {ratio: 0, min_per_second: 0}}";
  configure(no_budget);
  vendor.play({json(429).with("Retry-After", "1"), json(200), json(500), json(200)});
  EXPECT_EQ(call(numbered(1)).status, 200);
  configure(fmt::format("{}, {}", no_budget, with_fallback));
  EXPECT_EQ(call(numbered(2)).status, 200);
}

TEST_F(GateTest, AHedgeThatIsNeverSentIsNotTheBudgets) {
  configure("hedge: {after: 1s}, max_in_flight: 1, retry: {budget: {ratio: 0, min_per_second: 0.1}}");
  vendor.play({json(500).after(2s), json(200)});
  EXPECT_EQ(call(numbered(1)).status, 200);
}

}  // namespace
}  // namespace backstop::test
