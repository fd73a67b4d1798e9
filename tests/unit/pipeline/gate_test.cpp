#include "tests/unit/pipeline/gate_test.hpp"

namespace backstop::test {
namespace {

TEST_F(GateTest, ParkedAndPacedCallsWaitSideBySide) {
  configure("pacing: {requests_per_minute: 10}");
  fail_for(3s);
  auto calls = begin_calls(12);
  loop.pass(500ms);
  const GateTable::Totals waiting = sidecar.shared.gates.totals();
  EXPECT_EQ(std::tie(waiting.parked, waiting.paced), std::tuple(4U, 8U));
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
  vendor.play({json(429).with("Retry-After", "38"), json(200).after(1min)});
  const auto refused = begin_calls(1, 1s);
  const auto hurried = begin(numbered(1, {{"x-stainless-timeout", "30"}}));
  const auto urgent = begin(numbered(2, {{"Backstop-Priority", "high"}}));
  EXPECT_EQ(requests(), 23U);
  EXPECT_GE(call(numbered(3)).took, 37s + 1min);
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

TEST_F(GateTest, RoutesThatShareAGateKeepTheirOwnBreakersCapsAndCounts) {
  sidecar.reload(
      settings_of("routes: {openai: {upstream: 'http://primary', breaker: {min_calls: 2}, retry: {max_attempts: 1}}, "
                  "batch: {upstream: 'http://primary', vendor: openai, retry: {retry_after: {cap: 10m}}}}"));
  const std::string other = "/batch/v1/chat/completions";
  vendor.play({json(429).with("Retry-After", "150"), json(500), json(500), json(200)});
  const auto waiting = begin_calls(2, 1s, other);
  EXPECT_EQ(call(numbered(1)).took, 0s);
  call(numbered(2));
  for (const auto& [route, paced] : {std::pair{"openai", 0U}, {"batch", 1U}}) {
    GateTable::Totals totals;
    sidecar.shared.gates.add_to(totals, route, 0);
    EXPECT_EQ(totals.paced, paced) << route;
  }
  EXPECT_EQ(sidecar.shared.gates.totals().down, 2U);
}

TEST_F(GateTest, AnotherRoutesCallsDoNotCloseABreaker) {
  sidecar.reload(
      settings_of("routes: {openai: {upstream: 'http://primary', breaker: {min_calls: 2}, retry: {max_attempts: 1}}, "
                  "plain: {upstream: 'http://primary', vendor: openai}}"));
  vendor.play({json(500), json(500), json(200)});
  finish(begin_calls(2, 1s));
  EXPECT_EQ(call(numbered(1, {}, "/plain/v1/chat/completions")).status, 200);
  EXPECT_EQ(call(numbered(2))["backstop-gave-up"], "circuit_open");
}

TEST_F(GateTest, EachAnswerThatEndsLetsOneCallOutOfACooldown) {
  vendor.play({json(200).after(1s), json(200).after(2s), json(429).with("Retry-After", "10"), json(200).after(1min)});
  const auto calls = begin_calls(6, 10ms);
  loop.pass(5s);
  EXPECT_THAT(times(), ElementsAre(0ms, 10ms, 20ms, 1000ms, 2010ms));
}

TEST_F(GateTest, AnswersStopLettingCallsOutOnceThoseAreRefused) {
  vendor.decide = [this](const Seen& seen) {
    vendor.seen.push_back(seen);
    return requests() <= 50 ? json(200).after(1s + 20ms * requests()) : json(429).with("Retry-After", "30");
  };
  const auto calls = begin_calls(150, 1ms);
  loop.pass(20s);
  EXPECT_LE(requests(), 50U + 12);
}

}  // namespace
}  // namespace backstop::test
