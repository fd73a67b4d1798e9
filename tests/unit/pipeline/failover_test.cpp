#include "tests/support/tokens.hpp"
#include "tests/unit/pipeline/pipeline_test.hpp"

namespace backstop::test {
namespace {

constexpr std::string_view two_fallbacks = "fallbacks: [{upstream: 'http://second'}, {upstream: 'http://third'}]";

Script coded(int status, std::string_view code) {
  return json(status, fmt::format(R"({{"error":{{"code":"{}"}}}})", code));
}

class Failover : public PipelineTest {
 protected:
  /// The first letter of each host that a call went to, and then its status and reason.
  std::string path_of(std::string_view keys, std::deque<Script> scripts) {
    configure(fmt::format("{}, {}", two_fallbacks, keys));
    loop.pass(1h);
    vendor.seen.clear();
    vendor.play(std::move(scripts));
    const Reply reply = call(post(chat));
    std::string hosts;
    for (const Seen& seen : vendor.seen) hosts += seen.host.front();
    return fmt::format("{} {} {}", hosts, reply.status, reply["backstop-gave-up"]);
  }
};

TEST_F(Failover, AFallbackIsTriedAtOnceWithItsOwnModelAndKey) {
  configure(fmt::format("retry: {{backoff: {{jitter: none}}}}, {}", with_fallback));
  vendor.play({json(500), json(500), json(500), json(200)});
  const Reply reply = call(post(chat + "?key=mine&v=1", R"({"t":0.70,"model":"large"})", {{"Authorization", "mine"}}));
  EXPECT_THAT(times(), ElementsAre(0s, 0s, 1s, 3s));
  EXPECT_EQ(reply["backstop-upstream"], "http://second");
  const Seen& second = vendor.seen.at(1);
  EXPECT_EQ(second.body(), R"({"t":0.70,"model":"small"})");
  EXPECT_EQ(second.request.target, "/v1/chat/completions?v=1");
  EXPECT_EQ(second.request.headers.get("api-key"), "own");
  EXPECT_FALSE(second.request.headers.find("authorization"));
}

TEST_F(Failover, ASideEffectNeverFallsBack) {
  configure(with_fallback);
  vendor.play({json(429), json(200)});
  call(post(batches));
  EXPECT_EQ(vendor.seen.at(1).host, "primary");
}

TEST_F(Failover, ACallAboutAnAccountsOwnObjectsNeverFallsBack) {
  configure(with_fallback);
  const auto retry_goes_to = [&](std::string method, std::string path, std::string_view body = "{}") {
    vendor.play({json(500), json(200)});
    Request request = post(std::move(path), body);
    request.method = std::move(method);
    return std::string(call(std::move(request))["backstop-upstream"]);
  };
  const std::string responses = "/openai/v1/responses";
  EXPECT_EQ(retry_goes_to("GET", "/openai/v1/files"), "http://primary");
  EXPECT_EQ(retry_goes_to("DELETE", "/openai/v1/models/tuned"), "http://primary");
  EXPECT_EQ(retry_goes_to("POST", responses, R"({"previous_response_id" : "r1"})"), "http://primary");
  EXPECT_EQ(retry_goes_to("POST", responses, R"({"tools":[{"vector_store_ids":["v"]}]})"), "http://primary");
  EXPECT_EQ(retry_goes_to("POST", messages, R"({"messages":[{"source":{"file_id":"f"}}]})"), "http://primary");

  EXPECT_EQ(retry_goes_to("GET", "/openai/v1/models?limit=1"), "http://second");
  EXPECT_EQ(retry_goes_to("POST", responses, R"({"previous_response_id":null})"), "http://second");
  EXPECT_EQ(retry_goes_to("POST", chat, R"({"text":"\"file_id\":\"f\"","file_id":{"required":["file_id"]}})"),
            "http://second");

  configure(fmt::format("vendor: generic, {}", with_fallback));
  EXPECT_EQ(retry_goes_to("GET", "/openai/v1/files"), "http://second");
}

TEST_F(Failover, AFallbackLosesEveryCredentialButNothingElse) {
  configure(with_fallback);
  vendor.play({json(500), json(200)});
  call(post(chat + "?token=a&keyword=b&subscription-key=c&page_token=d", "{}", {{"Sec-WebSocket-Key", "k"}}));
  EXPECT_EQ(vendor.seen.at(1).request.target, "/v1/chat/completions?keyword=b&page_token=d");
  EXPECT_EQ(vendor.seen.at(1).request.headers.get("sec-websocket-key"), "k");
}

TEST_F(Failover, AFallbackOnTheSameUpstreamKeepsTheRoutesOwnKey) {
  configure("request_headers: {api-key: routes}, fallbacks: [{model: small}, {upstream: 'http://third'}]");
  vendor.play({json(500), json(500), json(200)});
  call(post(chat));
  EXPECT_EQ(vendor.seen.at(1).request.headers.get("api-key"), "routes");
  EXPECT_FALSE(vendor.seen.at(2).request.headers.find("api-key"));
}

TEST_F(Failover, EachUpstreamGetsItsAttemptsUnlessItIsSilentOrAsksForLong) {
  const std::string_view twice = "failover: {after: 2}, timeouts: {attempt: 5s}";
  EXPECT_EQ(path_of(twice, {json(500)}), "ppsst 500 attempts_exhausted");
  EXPECT_EQ(path_of(twice, {json(200).after(1min), json(200)}), "ps 200 ");
  for (int draw = 0; draw < 20; ++draw)  // of the call's jitter, and of the gate's
    EXPECT_EQ(path_of(twice, {json(429).with("Retry-After", "5"), json(200)}), "pp 200 ");
  EXPECT_EQ(path_of(twice, {json(429).with("Retry-After", "6"), json(200)}), "ps 200 ");
}

TEST_F(Failover, ALastingErrorFallsBackOnlyWhereThePolicySays) {
  EXPECT_EQ(path_of("", {coded(429, "insufficient_quota"), json(500), json(500), json(200)}), "psts 200 ");
  EXPECT_EQ(path_of("", {json(401)}), "p 401 not_retryable");
  EXPECT_EQ(path_of("failover: {when: []}", {json(402)}), "p 402 quota_exhausted");
  const std::string_view all = "failover: {when: [auth, not_found, context_length]}";
  for (const Script& lasting : {json(401), json(404), coded(400, "context_length_exceeded")}) {
    EXPECT_EQ(path_of(all, {lasting, json(200)}), "ps 200 ");
  }
  EXPECT_EQ(path_of(all, {coded(403, "content_policy_violation")}), "p 403 not_retryable");
  EXPECT_EQ(path_of("errors: [{status: 418, then: fall_back}]", {json(418), json(200)}), "ps 200 ");
  EXPECT_EQ(path_of("errors: [{status: 402, then: stop}]", {json(402)}), "p 402 quota_exhausted");
}

TEST_F(Failover, ABrokenFallbackIsDroppedAndHidesNothing) {
  EXPECT_EQ(path_of("", {json(503), json(401), json(200)}), "pst 200 ");
  EXPECT_EQ(path_of("", {json(503), json(401), failing(Cause::certificate), json(502)}),
            "pstpp 502 attempts_exhausted");
  EXPECT_EQ(path_of("retry: {max_attempts: 2}", {json(503), json(404)}), "ps 503 attempts_exhausted");
  EXPECT_EQ(path_of("", {coded(429, "insufficient_quota"), json(400)}), "pst 429 quota_exhausted");
  EXPECT_EQ(path_of("", {json(429).with("Retry-After", "300"), json(401)}), "pst 429 retry_after_over_cap");
}

TEST_F(Failover, AFallbacksRefusalIsNotTakenToTheNext) {
  EXPECT_EQ(path_of("", {json(503), coded(400, "content_filter"), json(200)}), "psp 200 ");
}

TEST_F(Failover, APausedTurnGoesOnWhereItBeganAndNotTwiceInAContainer) {
  configure(fmt::format("pause_turn: on, {}", two_fallbacks));
  const std::string paused = R"({"content":[1],"stop_reason":"pause_turn","container":{"id":"c"}})";
  vendor.play({json(500), json(200, paused), json(529), json(500)});
  EXPECT_EQ(call(post(messages, R"({"messages":[]})")).body, paused);
  ASSERT_EQ(requests(), 4U);
  EXPECT_EQ(vendor.seen.at(2).host + vendor.seen.at(3).host, "secondsecond");
}

using LargePrompt = PipelineTest;

TEST_F(LargePrompt, FallsBackWithOnlyItsModelChangedUnlessItCanAct) {
  configure(with_fallback);
  const auto prompt = [](std::string_view last) {
    return fmt::format(R"({{"messages":["{}"],{}}})", std::string(2 * mib, 'x'), last);
  };
  vendor.play({json(500), json(200), json(500)});
  EXPECT_EQ(call(post(chat, prompt(R"("model":"large")"))).status, 200);
  EXPECT_TRUE(vendor.seen.at(1).body() == prompt(R"("model":"small")"));
  EXPECT_EQ(call(post(chat, prompt(R"("background":true)")))["backstop-gave-up"], "not_repeatable");
}

TEST_F(Failover, AFallbackLearnsTheTenantButNoTokenNorAccount) {
  configure(with_fallback);
  vendor.play({json(500), json(200)});
  const std::string token = jwt();
  call(post(
      chat, "{}",
      {{"x-amzn-oidc-data", token}, {"anthropic-workspace-id", "w"}, {"OpenAI-Project", "p"}, {"x-tenant-id", "t"}}));
  std::string headers;
  vendor.seen.at(1).request.headers.write_to(headers);
  EXPECT_EQ(headers, "x-tenant-id: t\r\napi-key: own\r\n");
}

TEST_F(Failover, ACallForAUserProfileStaysWithItsAccount) {
  configure(with_fallback);
  vendor.play({json(500), json(200)});
  call(post(messages, "{}", {{"anthropic-user-profile-id", "u"}}));
  EXPECT_EQ(vendor.seen.at(1).host, "primary");
}

TEST_F(Failover, AFallbackWithAModelOnlyGenerates) {
  configure("repeatable: true, fallbacks: [{upstream: 'http://second', model: small}, {upstream: 'http://third'}]");
  vendor.decide = [](const Seen& seen) { return json(seen.host == "primary" ? 429 : 200, seen.host); };
  for (const std::string path : {"/v1/embeddings", "/v1/rerank", "/v1/responses/input_tokens", "/v2/embed"})
    EXPECT_EQ(call(post("/openai" + path)).body, "third") << path;
  EXPECT_EQ(call(post(chat)).body, "second");
}

}  // namespace

}  // namespace backstop::test
