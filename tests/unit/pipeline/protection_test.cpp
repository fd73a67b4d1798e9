#include <fmt/format.h>

#include "tests/unit/pipeline/pipeline_test.hpp"

namespace backstop::test {
namespace {

using Protection = PipelineTest;

TEST_F(Protection, AnEmptyBudgetStopsRetries) {
  configure("retry: {budget: {ratio: 0, min_per_second: 0.2}}");
  vendor.play({json(529)});
  EXPECT_EQ(call(post(chat))["backstop-gave-up"], "budget_exhausted");
  EXPECT_EQ(requests(), 3U);
}

TEST_F(Protection, ACooldownHoldsOnlyTheSameCredentialAndModel) {
  vendor.play({json(429).with("Retry-After", "10"), json(200)});
  call_and_leave(post(chat), 1s);
  EXPECT_EQ(call(post(chat, R"({"model":"other"})")).took, 0s);
  EXPECT_EQ(call(post(chat, R"({"model":"m"})", {{"Authorization", "bob"}})).took, 0s);

  const Reply hurried = call(post(chat, R"({"model":"m"})", {{"Backstop-Timeout", "2s"}}));
  EXPECT_EQ(hurried.status, 429);
  EXPECT_EQ(hurried["backstop-gave-up"], "cooling_down");
  EXPECT_EQ(hurried["retry-after"], "9");
  EXPECT_THAT(call(post(chat)).took, between(9s, 11s));
}

TEST_F(Protection, AnOpenCircuitRefusesOrWaitsForTheProbe) {
  configure("retry: {max_attempts: 1}, breaker: {min_calls: 2}");
  vendor.play({json(500), json(500), json(200)});
  call(post(chat));
  call(post(chat));
  const Reply refused = call(post(chat));
  EXPECT_EQ(refused.status, 503);
  EXPECT_EQ(refused["backstop-gave-up"], "circuit_open");
  EXPECT_EQ(refused["retry-after"], "10");
  EXPECT_EQ(call(post(chat, R"({"model":"other"})")).status, 200);
  configure("retry: {max_attempts: 2, resends: off}, breaker: on");
  EXPECT_THAT(call(post(chat)).took, between(10s, 11100ms));
  EXPECT_EQ(call(post(chat)).took, 0s);
}

TEST_F(Protection, AVendorThatShedsLoadIsNotDown) {
  configure("breaker: {min_calls: 2}");
  vendor.play({json(529), json(503).with("Retry-After", "1")});
  EXPECT_EQ(call(post(chat))["backstop-attempts"], "5");
}

TEST_F(Protection, AHedgeWinsAndTheLoserIsCancelled) {
  configure("hedge: {after: 2s}");
  vendor.play({json(200).after(1min), json(200).after(1s), json(200).after(1min)});
  EXPECT_EQ(call(post(chat)).took, 3s);
  EXPECT_EQ(vendor.open_exchanges, 0);
  EXPECT_EQ(call(post(batches))["backstop-attempts"], "1");
}

TEST_F(Protection, AHintIsKeptWhenTheHedgeFailsToo) {
  configure("hedge: {after: 1s}");
  vendor.play({json(503).with("Retry-After", "30").after(2s), json(500).after(2s), json(200)});
  call(post(chat));
  EXPECT_THAT(times(), ElementsAre(0s, 1s, between(32s, 36s)));
}

TEST_F(Protection, AHedgeNeverQueues) {
  configure("hedge: {after: 1s}, max_in_flight: 1");
  vendor.play({json(503).with("Retry-After", "30").after(2s), json(200)});
  call(post(chat));
  EXPECT_THAT(times(), ElementsAre(0s, between(32s, 35s)));
}

TEST_F(Protection, MaxInFlightQueuesInOrderWithinEachDeadline) {
  configure("max_in_flight: 1");
  vendor.play({events({wire::chat_text("a"), wire::chat_done()}, 1s)});
  auto first = begin(post(chat, "1"));
  auto hurried = begin(post(chat, "2", {{"Backstop-Timeout", "1s"}}));
  auto third = begin(post(chat, "3"));
  call(post(chat, "4"));
  EXPECT_EQ(hurried.result().status, 504);
  EXPECT_THAT(times(), ElementsAre(0s, 2s, 4s));
  EXPECT_EQ(vendor.seen.at(1).body(), "3");
}

TEST_F(Protection, AFinalErrorDoesNotWaitForTheHedge) {
  configure("hedge: {after: 1s}");
  vendor.play({json(400).after(2s), json(200).after(1min)});
  EXPECT_EQ(call(post(chat)).took, 2s);
}

TEST_F(Protection, AnUpstreamThatHangsPastTheRoutesTotalOpensItsCircuit) {
  configure(fmt::format("timeouts: {{total: 5s}}, breaker: {{min_calls: 1}}, {}", with_fallback));
  vendor.play({json(200).after(1h), json(200).after(1h), json(200)});
  call(post(chat, "{}", {{"Backstop-Timeout", "1s"}}));
  call(post(chat, "{}"));
  EXPECT_EQ(call(post(chat, "{}"))["backstop-upstream"], "http://second");
  EXPECT_EQ(vendor.seen.at(1).host, "primary");
}

}  // namespace
}  // namespace backstop::test
