#include "tests/unit/pipeline/pipeline_test.hpp"

namespace backstop::test {
namespace {

using namespace wire;
using Dedupe = PipelineTest;

Request keyed(const std::string& path, std::string_view body = "{}", std::string_view credential = "alice") {
  return post(path, body, {{"Idempotency-Key", "k"}, {"Authorization", credential}});
}

TEST_F(Dedupe, DuplicatesJoinAndLaterOnesReplayUntilTheTtl) {
  vendor.play({json(201, "first").after(1s), json(201, "second")});
  auto first = begin(keyed(batches));
  const Reply joined = call(keyed(batches));
  EXPECT_EQ(joined.body, "first");
  EXPECT_EQ(joined["idempotent-replayed"], "true");
  EXPECT_EQ(loop.run(std::move(first))["idempotent-replayed"], "");
  loop.pass(23h);
  EXPECT_EQ(call(keyed(batches)).body, "first");
  loop.pass(1h);
  EXPECT_EQ(call(keyed(batches)).body, "second");
}

TEST_F(Dedupe, ALateJoinerGetsAStreamFromItsFirstByte) {
  vendor.play({events({chat_text("a"), chat_text("b"), chat_done()}, 1s)});
  auto first = begin(keyed(chat));
  loop.pass(1500ms);
  EXPECT_EQ(call_and_leave(keyed(chat), 1s).body, chat_text("a") + chat_text("b"));
  EXPECT_EQ(requests(), 1U);
}

TEST_F(Dedupe, AKeyIsScopedByCredentialAndRoute) {
  vendor.play({json(200)});
  for (const Request& request :
       {keyed(batches), keyed(batches, "{}", "bob"), keyed("/gemini/v1/batches"), keyed(batches + "?key=carol")}) {
    EXPECT_EQ(call(request)["backstop-attempts"], "1");
  }
}

TEST_F(Dedupe, AnotherBodyIsRejectedOrKeptSeparate) {
  vendor.play({json(200)});
  call(keyed(chat, "1"));
  const Reply rejected = call(keyed(chat, "2"));
  EXPECT_EQ(rejected.status, 422);
  EXPECT_THAT(rejected.body, HasSubstr("on_mismatch: separate"));
  configure("idempotency: {on_mismatch: separate}");
  EXPECT_EQ(call(keyed(chat, "2"))["backstop-attempts"], "1");
  EXPECT_EQ(call(keyed(chat, "2"))["idempotent-replayed"], "true");
}

TEST_F(Dedupe, OnlyAFailureThatMayHaveActedIsRemembered) {
  vendor.play({json(400), json(500), json(200)});
  for (const int status : {400, 500, 500}) EXPECT_EQ(call(keyed(batches)).status, status);
  EXPECT_EQ(requests(), 2U);
}

TEST_F(Dedupe, ACutStreamIsNeverReplayed) {
  vendor.play({events({chat_text("cut")}), events({chat_done()})});
  EXPECT_EQ(call(keyed(chat)).flow, Progress::cut);
  EXPECT_EQ(call(keyed(chat)).body, chat_done());
}

TEST_F(Dedupe, AKeyedCallRunsOnWithoutItsClient) {
  vendor.play({json(200, "kept").after(10s), json(500)});
  call_and_leave(keyed(batches), 1s);
  loop.run_out();
  EXPECT_EQ(call(keyed(batches)).body, "kept");
}

TEST_F(Dedupe, AnAnswerTooLargeToKeepIsNotReplayable) {
  configure("", "limits: {stored_response: 4}");
  vendor.play({json(200, "12345")});
  EXPECT_EQ(call(keyed(batches)).body, "12345");
  EXPECT_THAT(call(keyed(batches)).body, HasSubstr("not_replayable"));
  call(keyed(chat, "{}", "bob"));
  EXPECT_EQ(call(keyed(chat, "{}", "bob")).body, "12345");
  EXPECT_EQ(requests(), 3U);
}

TEST_F(Dedupe, AFullStoreStopsOnlySideEffects) {
  store = memory_store(0);
  sidecar.shared.store = store.get();
  vendor.play({json(200)});
  EXPECT_EQ(call(keyed(batches)).status, 503);
  EXPECT_EQ(requests(), 0U);
  EXPECT_THAT(std::string(call(keyed(chat))["backstop-warning"]), HasSubstr("store"));
  EXPECT_EQ(call(post(batches)).status, 200);
}

TEST_F(Dedupe, RequireKeyAppliesOnlyToSideEffects) {
  configure("idempotency: {require_key: true}");
  vendor.play({json(200)});
  EXPECT_EQ(call(post(batches)).status, 400);
  EXPECT_EQ(call(post(chat)).status, 200);
}

TEST_F(Dedupe, AMultipartBoundaryIsNoPartOfTheFingerprint) {
  vendor.play({json(200)});
  const auto upload = [&](std::string_view type, std::string_view body) {
    return call(post("/openai/v1/files", body, {{"Idempotency-Key", "k"}, {"Content-Type", type}}));
  };
  upload("multipart/form-data; boundary=aa", "--aa\r\nfile\r\n--aa--");
  EXPECT_EQ(upload(R"(multipart/form-data; boundary="b")", "--b\r\nfile\r\n--b--")["idempotent-replayed"], "true");
  EXPECT_EQ(upload("multipart/form-data; boundary=b", "--b\r\nelif\r\n--b--").status, 422);
}

TEST_F(Dedupe, ACredentialUnderAnUnusualNameScopesTheKeyButASignatureDoesNot) {
  vendor.play({json(200)});
  const auto attempts = [&](std::string_view header, std::string_view value) {
    return std::string(call(post(batches, "{}", {{"Idempotency-Key", "k"}, {header, value}}))["backstop-attempts"]);
  };
  for (const auto* header : {"X-Token", "X-Secret-Key", "X-Auth", "OpenAI-Project"}) {
    EXPECT_EQ(attempts(header, "alice") + attempts(header, "bob"), "11") << header;
  }
  attempts("X-Signature", "1");
  EXPECT_EQ(attempts("X-Signature", "2"), "0");
}

TEST_F(Dedupe, AJoinerDoesNotGetTheFirstCallersCookie) {
  vendor.play({json(200).with("Set-Cookie", "session=1").after(1s)});
  auto first = begin(keyed(batches));
  EXPECT_EQ(call(keyed(batches))["set-cookie"], "");
  EXPECT_EQ(loop.run(std::move(first))["set-cookie"], "session=1");
}

TEST_F(Dedupe, ARedirectThatAsksForAResendLeavesTheKeyFree) {
  vendor.play({json(307), json(201)});
  call(keyed(batches));
  EXPECT_EQ(call(keyed(batches + "/")).status, 201);
}

TEST_F(Dedupe, AShutdownAbandonsOnlyACallThatMayHaveActed) {
  vendor.play({json(503).with("Retry-After", "30"), json(200).after(1min)});
  for (int shutdowns = 0; shutdowns < 2; ++shutdowns) {
    call_and_leave(keyed(batches), 1s);
    loop.cancel_tasks();
  }
  EXPECT_EQ(requests(), 2U);
  EXPECT_EQ(call(keyed(batches)).status, 409);
}

TEST_F(Dedupe, NothingIsSentOnceTheDrainIsOver) {
  vendor.play({json(200)});
  sidecar.shared.cut_off = true;
  EXPECT_EQ(call(keyed(batches)).status, 503);
  EXPECT_EQ(requests(), 0U);
}

TEST_F(Dedupe, AFailureInsideA200IsStoredOnlyForASideEffect) {
  const std::string failed = R"({"status":"failed","error":{"code":"rate_limit_exceeded"}})";
  configure("retry: {max_attempts: 1}");
  vendor.play({json(200, failed), json(200, "good"), json(200, failed), json(200, "twice")});
  EXPECT_EQ(call(keyed(chat)).status, 429);
  EXPECT_EQ(call(keyed(chat)).body, "good");
  for (int calls = 0; calls < 2; ++calls) {
    const Reply reply = call(keyed("/openai/v1/responses", R"({"conversation":"c"})", "bob"));
    EXPECT_EQ(reply.status, 200);
    EXPECT_EQ(reply.body, failed);
  }
}

TEST_F(Dedupe, ANamespaceSharesNoKeyWithAnotherOrWithNone) {
  vendor.play({json(200, "none"), json(200, "a"), json(200, "b")});
  for (int round = 0; round < 2; ++round) {
    for (const std::string name : {"none", "a", "b"}) {
      configure(name == "none" ? "" : "idempotency: {namespace: " + name + "}");
      EXPECT_EQ(call(keyed(batches)).body, name);
    }
  }
}

TEST_F(Dedupe, AKeyOnAReadIsOnlyForwardedUnlessTheReadActs) {
  vendor.play({json(200, "running"), json(200, "done"), json(200, "sent"), json(200, "twice")});
  Request get = keyed(batches);
  get.method = "GET";
  EXPECT_EQ(call(get).body, "running");
  EXPECT_EQ(call(get).body, "done");
  EXPECT_EQ(vendor.seen.back().request.headers.get("idempotency-key"), "k");
  configure("repeatable: false");
  call(get);
  EXPECT_EQ(call(get).body, "sent");
}

}  // namespace
}  // namespace backstop::test
