#include "tests/unit/pipeline/pipeline_test.hpp"

namespace backstop::test {
namespace {

using Routing = PipelineTest;

TEST_F(Routing, AnUnknownRouteListsTheOthers) {
  const Reply reply = call(post("/v1/chat/completions"));
  EXPECT_EQ(reply.status, 404);
  EXPECT_THAT(reply.body, HasSubstr("/openai/v1, /anthropic, /gemini"));
}

TEST_F(Routing, TheFirstRuleThatMatchesWins) {
  configure(
      "rules: [{match: {method: GET}, retry: {max_attempts: 1}}, {match: {path: /v1/b*}, repeatable: true, "
      "retry: {max_attempts: 2}}, {match: {path: '*'}, retry: {max_attempts: 3}}]");
  vendor.play({json(500)});
  EXPECT_EQ(call(post("/openai/v1/%62atches?x"))["backstop-attempts"], "2");
  EXPECT_EQ(call(post(chat))["backstop-attempts"], "3");
}

TEST_F(Routing, OnlyUrlsOfTheUpstreamAreLedBack) {
  vendor.play({json(307).with("Location", "https://elsewhere/x").with("x-goog-upload-url", "http://primary/up?id=1")});
  const Reply reply = call(post("/gemini/upload", "", {{"Host", "127.0.0.1:8484"}}));
  EXPECT_EQ(reply["location"], "https://elsewhere/x");
  EXPECT_EQ(reply["x-goog-upload-url"], "http://127.0.0.1:8484/gemini/up?id=1");
}

TEST_F(Routing, WeAreNeverAnOpenProxy) {
  vendor.play({json(200)});
  EXPECT_EQ(call(post("http://primary/v1/models")).status, 200);
  EXPECT_EQ(call(post("http://elsewhere/openai/v1/models")).status, 403);
  EXPECT_THAT(call({"CONNECT", "primary:80"}).body, HasSubstr("base_url"));
  EXPECT_EQ(requests(), 1U);
}

TEST_F(Routing, ARouteThatAddsAKeyRefusesWebPages) {
  configure("request_headers: {x-api-key: secret}");
  vendor.play({json(200)});
  EXPECT_EQ(call(post(chat, "{}", {{"Origin", "https://page.test"}})).status, 403);
  EXPECT_EQ(call(post(chat, "{}", {{"Host", "rebound.test"}})).status, 403);
  EXPECT_EQ(call(post(chat, "{}", {{"Host", "localhost:8484"}})).status, 200);
}

TEST_F(Routing, ALoopbackListenerServesNoNameThatAStrangerCouldRegister) {
  vendor.play({json(200)});
  const auto status = [&](std::string_view host) {
    return call(post(chat, "{}", {{"Host", host}, {"Backstop-Token", "t"}})).status;
  };
  for (const auto* host : {"backstop", "[::1]:1", "host.docker.internal:8484", "a.svc.cluster.LOCAL.", "app.localhost"})
    EXPECT_EQ(status(host), 200) << host;
  for (const auto* host : {"rebound.test", "rebound.test.:1", "local.test", "127.0.0.1.nip.test"})
    EXPECT_EQ(status(host), 403) << host;
  EXPECT_EQ(call(post("http://primary/v1/models", "", {{"Host", "primary.test"}})).status, 200);
  for (const auto* keys : {"access: {hosts: [rebound.test]}", "access: {token: t}", "listen: '0.0.0.0:1'"}) {
    configure("", keys);
    EXPECT_EQ(status("rebound.test"), 200) << keys;
  }
}

TEST_F(Routing, AVendorIsNeverSentAnothersKey) {
  sidecar.reload(
      settings_of("routes: {openai: {}, gemini: {}, gateway: {vendor: openai, upstream: 'http://gateway'}}"));
  vendor.play({json(200)});
  for (const Request& astray :
       {post(chat, "{}", {{"Authorization", "Bearer sk-ant-1"}}), post(chat, "{}", {{"api-key", "0a1b"}}),
        post("/gemini/models/m:generateContent?key=sk-or-1")}) {
    const Reply reply = call(astray);
    EXPECT_EQ(reply.status, 401);
    EXPECT_EQ(reply["x-should-retry"], "false");
  }
  EXPECT_EQ(requests(), 0U);
  for (const auto* key : {"Bearer sk-proj-1", "Bearer sk-1"})
    EXPECT_EQ(call(post(chat, "{}", {{"Authorization", key}})).status, 200);
  EXPECT_EQ(call(post("/gateway/v1/chat/completions", "{}", {{"Authorization", "Bearer sk-ant-1"}})).status, 200);
}

TEST_F(Routing, TheTokenIsRequiredAndGoesNoFurther) {
  configure("", "access: {token: sesame}");
  vendor.play({json(200)});
  EXPECT_EQ(call(post(chat, "{}", {{"Authorization", "Bearer sesamf"}})).status, 401);
  EXPECT_EQ(call(post(chat, "{}", {{"Authorization", "Bearer sesame"}})).status, 200);
  EXPECT_FALSE(vendor.seen.at(0).request.headers.find("authorization"));
}

using Memory = PipelineTest;

TEST_F(Memory, ACallWaitsForRoomAndIsThenRefusedWithItsClientFree) {
  vendor.play({json(200)});
  MemoryLease others(memory_pool.capacity);
  EXPECT_EQ(call(post(batches)).took, 0s);  // there is no room even to wait
  others.hold(memory_pool.share_for(Need::new_call) + 1);

  const Reply refused = call(post(batches));
  EXPECT_EQ(refused.status, 503);
  EXPECT_EQ(refused.took, 5s);
  EXPECT_THAT(refused.body, HasSubstr("limits.memory"));
  EXPECT_EQ(refused["retry-after"], "1");
  EXPECT_EQ(refused["x-should-retry"], "");

  auto patient = begin(post(batches));
  loop.pass(2s);
  others.release();
  EXPECT_EQ(loop.run(std::move(patient)).status, 200);
  EXPECT_EQ(requests(), 1U);
}

}  // namespace
}  // namespace backstop::test
