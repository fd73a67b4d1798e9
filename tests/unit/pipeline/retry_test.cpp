#include <fmt/format.h>

#include "tests/unit/pipeline/pipeline_test.hpp"

namespace backstop::test {
namespace {

using Retries = PipelineTest;

TEST_F(Retries, BackOffAndThenReturnTheVendorsLastAnswerWhole) {
  configure("retry: {backoff: {jitter: none}}");
  vendor.play({json(500, "last words").with("x-request-id", "r1")});
  const Reply reply = call(post(chat));
  EXPECT_THAT(times(), ElementsAre(0s, 1s, 3s, 7s, 15s));
  EXPECT_EQ(reply.status, 500);
  EXPECT_EQ(reply.body, "last words");
  EXPECT_EQ(reply["x-request-id"], "r1");
  EXPECT_EQ(reply["backstop-attempts"], "5");
  EXPECT_EQ(reply["backstop-gave-up"], "attempts_exhausted");
  EXPECT_EQ(reply["x-should-retry"], "false");
}

TEST_F(Retries, FollowTheTableOfWhatHappened) {
  struct Row {
    Script first;
    std::string_view repeatable;  // the reason for giving up, if any
    std::string_view side_effect;
  };
  const std::vector<Row> rows{
      {failing(Cause::connect), "", ""},
      {json(408), "", "not_repeatable"},
      {json(498), "", ""},
      {json(499), "", "not_repeatable"},
      {json(529), "", ""},
      {json(503).with("Retry-After", "1"), "", ""},
      {json(503), "", "not_repeatable"},
      {failing(Cause::dropped), "", "not_repeatable"},
      {json(200).then(Script::Ending::drop), "", "not_repeatable"},
      {json(200).after(11min), "", "not_repeatable"},
      {json(409).with("x-should-retry", "true"), "", "not_repeatable"},
      {json(501), "not_retryable", "not_retryable"},
      {failing(Cause::certificate), "not_retryable", "not_retryable"},
      {json(500).with("x-should-retry", "false"), "not_retryable", "not_retryable"},
      {json(429, R"({"error":{"type":"insufficient_quota"}})"), "quota_exhausted", "quota_exhausted"},
  };
  for (const Row& row : rows) {
    for (const auto& [path, reason] : {std::pair{chat, row.repeatable}, {batches, row.side_effect}}) {
      SCOPED_TRACE(fmt::format("row {} on {}", &row - rows.data(), path));
      vendor.play({row.first, json(200)});
      const Reply reply = call(post(path));
      EXPECT_EQ(reply["backstop-gave-up"], reason);
      EXPECT_EQ(reply["backstop-attempts"], reason.empty() ? "2" : "1");
    }
  }
}

TEST_F(Retries, ASideEffectInDoubtNeedsBothAKeyAndAnUpstreamThatHonorsIt) {
  configure("idempotency: {upstream_honors_keys: true}");
  vendor.play({json(500), json(500), json(200)});
  EXPECT_EQ(call(post(batches)).status, 500);
  EXPECT_EQ(call(post(batches, "{}", {{"Idempotency-Key", "k"}})).status, 200);
}

TEST_F(Retries, NeverComeBeforeTheHint) {
  vendor.play({json(429).with("Retry-After", "20"), json(200)});
  call(post(chat));
  EXPECT_THAT(times(), ElementsAre(0s, between(20s, 22s)));
}

TEST_F(Retries, AHintOverTheCapIsGivenUpClampedOrIgnored) {
  const Script too_long = json(429).with("Retry-After", "300");
  vendor.play({too_long, too_long, json(200), too_long, json(200)});
  EXPECT_EQ(call(post(chat))["backstop-gave-up"], "retry_after_over_cap");
  configure("retry: {retry_after: {over_cap: clamp}}");
  EXPECT_EQ(call(post(chat)).took, 60s);
  configure("retry: {retry_after: {over_cap: backoff}}");
  EXPECT_THAT(call(post(chat)).took, between(0s, 1s));
}

TEST_F(Retries, AHintFromTheBodyBecomesAHeader) {
  vendor.play({json(429, R"({"error":{"details":[{"@type":"google.rpc.RetryInfo","retryDelay":"99.2s"}]}})")});
  EXPECT_EQ(call(post("/gemini/models/m:generateContent"))["retry-after"], "100");
}

TEST_F(Retries, TheSdksOwnCountAmongThem) {
  vendor.play({json(500)});
  EXPECT_EQ(call(post(chat, "{}", {{"x-stainless-retry-count", "2"}}))["backstop-attempts"], "3");
  EXPECT_EQ(call(post(chat, "{}", {{"x-stainless-retry-count", "9"}}))["backstop-attempts"], "1");
}

TEST_F(Retries, TheSdkStaysFreeWhereWeNeverTriedInItsPlace) {
  vendor.play({json(409), json(429).with("Retry-After", "30")});
  EXPECT_EQ(call(post(chat))["x-should-retry"], "");
  const Reply reply = call(post(chat, "{}", {{"x-stainless-read-timeout", "10"}}));
  EXPECT_EQ(reply["backstop-gave-up"], "deadline");
  EXPECT_EQ(reply["x-should-retry"], "");
  EXPECT_EQ(reply.took, 0s);
}

TEST_F(Retries, FinalStatusReplacesOnlyWhatAnSdkWouldRetry) {
  configure("retry: {final_status: 424, max_attempts: 1}");
  vendor.play({json(503), json(400)});
  const Reply reply = call(post(chat));
  EXPECT_EQ(reply.status, 424);
  EXPECT_EQ(reply["backstop-original-status"], "503");
  EXPECT_EQ(call(post(chat)).status, 400);
}

TEST_F(Retries, EndWhenTheClientLeaves) {
  vendor.play({json(429).with("Retry-After", "5")});
  call_and_leave(post(chat), 1s);
  loop.run_out();
  EXPECT_EQ(requests(), 1U);
}

TEST_F(Retries, TheCallersOwnTimeoutEndsInA504) {
  vendor.play({json(200).after(1min)});
  const Reply reply = call(post(chat, "{}", {{"Backstop-Timeout", "30s"}}));
  EXPECT_EQ(reply.status, 504);
  EXPECT_EQ(reply.took, 30s);
  EXPECT_FALSE(vendor.seen.at(0).request.headers.find("backstop-timeout"));
  EXPECT_EQ(call(post(chat, "{}", {{"Backstop-Timeout", "30"}})).status, 400);
}

TEST_F(Retries, ACallKeepsItsPolicyAcrossAReload) {
  vendor.play({json(500)});
  auto under_way = begin(post(chat));
  configure("retry: {max_attempts: 2}");
  EXPECT_EQ(call(post(chat))["backstop-attempts"], "2");
  EXPECT_EQ(loop.run(std::move(under_way))["backstop-attempts"], "5");
}

TEST_F(Retries, AnErrorWhoseBodyIsCutKeepsItsStatusAndHint) {
  vendor.play({json(429).with("Retry-After", "30").then(Script::Ending::drop), json(401).then(Script::Ending::drop)});
  EXPECT_EQ(call(post(chat)).status, 401);
  EXPECT_THAT(times(), ElementsAre(0s, between(30s, 33s)));
}

TEST_F(Retries, AByteOrderMarkHidesNoSideEffect) {
  vendor.play({json(500)});
  EXPECT_EQ(call(post("/openai/v1/responses", "\xEF\xBB\xBF{\"background\":true}"))["backstop-attempts"], "1");
}

TEST_F(Retries, APostThatOnlyReadsIsRetriedAtItsOwnAccount) {
  configure(with_fallback);
  vendor.play({json(500), json(200)});
  EXPECT_EQ(call(post("/openai/v1/vector_stores/vs_1/search")).status, 200);
  EXPECT_EQ(vendor.seen.back().host, "primary");
}

TEST_F(Retries, AnEndpointThatHonorsKeysIsResentOnlyWithOne) {
  const std::string path = "/openai/v1/agents/sessions/s/events";
  vendor.play({failing(Cause::dropped), failing(Cause::dropped), json(202)});
  EXPECT_EQ(call(post(path)).status, 502);
  EXPECT_EQ(call(post(path, "{}", {{"Idempotency-Key", "k"}})).status, 202);
}

TEST_F(PipelineTest, AWaitForAHintIsOneStepWhateverTheGatesJitter) {
  for (int i = 0; i < 30; ++i) {
    vendor.play({json(429).with("Retry-After", "1"), json(200)});
    call(post(chat, fmt::format(R"({{"model":"m{}"}})", i)));
    EXPECT_EQ(sidecar.last_trace.waits.size(), 1);
  }
}

}  // namespace
}  // namespace backstop::test
