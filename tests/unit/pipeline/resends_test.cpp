#include "tests/unit/pipeline/pipeline_test.hpp"

namespace backstop::test {
namespace {

class Resends : public PipelineTest {
 protected:
  Resends() { configure("breaker: off"); }

  /// The attempts of each request, as digits.
  std::string attempts_of(const std::vector<Request>& requests) {
    std::string digits;
    for (const Request& request : requests) digits += call(request)["backstop-attempts"];
    return digits;
  }
};

Request boto(int attempt, std::string_view id = "one") {
  return post(batches, "{}",
              {{"amz-sdk-invocation-id", id},
               {"amz-sdk-request", fmt::format("ttl=1; attempt={}; max=5", attempt)},
               {"Authorization", fmt::format("AWS4-HMAC-SHA256 Credential=A/2026, Signature={}", attempt)}});
}

TEST_F(Resends, TheSameBytesAfterAFailureGetOneAttemptAndStayFree) {
  vendor.play({json(500)});
  EXPECT_EQ(call(post(chat))["x-should-retry"], "false");
  EXPECT_EQ(call(post(chat))["x-should-retry"], "");
  EXPECT_EQ(
      attempts_of({post(chat), post(chat, R"({"model":"n"})"), post(chat, R"({"model":"m"})", {{"x-api-key", "bob"}})}),
      "155");
  loop.pass(2min);
  EXPECT_EQ(attempts_of({post(chat)}), "5");
  configure("breaker: off, retry: {resends: off}");
  EXPECT_EQ(attempts_of({post(chat)}), "5");
}

TEST_F(Resends, ASuccessOrALastingErrorForgetsTheCall) {
  configure("retry: {max_attempts: 2}");
  vendor.play({json(500), json(500), json(200), json(500), json(500), json(400), json(500)});
  EXPECT_EQ(attempts_of(std::vector(5, post(chat))), "21212");
}

TEST_F(Resends, OnlyOneRequestAtATimeIsTheResend) {
  vendor.play({json(500).after(1s)});
  call(post(chat));
  auto resend = begin(post(chat));
  EXPECT_EQ(attempts_of({post(chat)}), "5");
  EXPECT_EQ(resend.result()["backstop-attempts"], "1");
}

TEST_F(Resends, AnAbandonedCallOrACutStreamLeavesTheRest) {
  vendor.play({json(500), json(200).after(1h), json(500), events({wire::chat_text("a")}), json(500)});
  call_and_leave(post(chat), 5s);
  EXPECT_EQ(attempts_of({post(chat), post(chat)}), "21");
}

TEST_F(Resends, CodexIsKnownByItsIdsThoughItsBodyChanges) {
  vendor.play({json(500)});
  const auto codex = [](std::string_view body, std::string_view id) {
    return post(chat, body, {{"session-id", id}, {"x-client-request-id", id}});
  };
  EXPECT_EQ(attempts_of({codex("1", "a"), codex("22", "a"), codex("1", "b")}), "515");
}

TEST_F(Resends, ASideEffectInDoubtGetsItsFailureAgainWhereTheResendShows) {
  vendor.play({json(500, "lost")});
  EXPECT_EQ(attempts_of({boto(1), boto(2), boto(1, "two")}), "101");
  EXPECT_EQ(call(boto(3)).body, "lost");

  const Request interaction =
      post("/gemini/v1beta/interactions", R"({"agent":"a"})", {{"User-Agent", "google-genai-sdk/3.6 gl-node/22"}});
  EXPECT_EQ(attempts_of({interaction, interaction}), "10");
  EXPECT_EQ(attempts_of(
                {post(batches), post(batches), post(batches, R"({"model":"m"})", {{"x-stainless-retry-count", "1"}})}),
            "110");
}

TEST_F(Resends, AFrameworkGetsTheFailureAgainForAsManyResendsAsItMakes) {
  vendor.play({json(500)});
  for (const auto& [agent, attempts] :
       {std::pair{"ai/6.0 ai-sdk/provider-utils/4.0", "10010010"}, {"langchainjs-openai/1.0", "10000001"}}) {
    loop.pass(1h);
    std::string digits;
    for (int sends = 0; sends < 8; ++sends, loop.pass(100s))  // each renews the memory
      digits += attempts_of({post(batches, "{}", {{"User-Agent", agent}})});
    EXPECT_EQ(digits, attempts);
  }
}

TEST_F(Resends, AFrameworkDoesNotResendAFailureInsideA200) {
  vendor.play({json(200, R"({"status":"failed"})")});
  const Request acts = post(chat, R"({"tools":[{"type":"mcp"}]})", {{"User-Agent", "langchainjs-openai/1.0"}});
  EXPECT_EQ(attempts_of({acts, acts}), "11");
}

TEST_F(Resends, AnAbandonedSideEffectIsInDoubtButARefusedOneIsNot) {
  vendor.play({json(200).after(1h), json(429).with("Retry-After", "300"), json(200)});
  call_and_leave(boto(1), 5s);
  EXPECT_THAT(call(boto(2)).body, HasSubstr("may have taken effect"));
  call(boto(1, "two"));
  EXPECT_EQ(call(boto(2, "two")).status, 200);
}

TEST_F(Resends, TheFirstFreshAttemptAfterATimeoutGoesToAFallback) {
  configure(with_fallback);
  vendor.decide = [](const Seen& seen) { return json(200, seen.host).after(seen.host == "primary" ? 1h : 0s); };
  const auto sdk_try = [](std::string_view count) {
    return post(chat, "{}", {{"x-stainless-read-timeout", "10"}, {"x-stainless-retry-count", count}});
  };
  call_and_leave(sdk_try("0"), 10s);
  EXPECT_EQ(call_and_leave(sdk_try("1"), 10s).status, 0);
  loop.pass(1ms);
  EXPECT_EQ(call_and_leave(sdk_try("2"), 10s).body, "second");
}

TEST_F(Resends, GeminiCliGetsACleanEndAfterTheError) {
  vendor.play({events({wire::gemini_text("a")})});
  const Reply reply = call(post("/gemini/models/m:streamGenerateContent", "{}", {{"User-Agent", "GeminiCLI/0.72"}}));
  EXPECT_EQ(reply.flow, Progress::end);
  EXPECT_THAT(reply.body, HasSubstr("connection lost"));
}

TEST(EarlierCalls, ForgetsTheOldestWhenItIsFull) {
  const VirtualLoop loop;
  EarlierCalls<int> calls;
  for (int number = 0; number < 20; ++number) calls.add(fmt::format("{:02}", number), number, now() + 1h, mib);
  EXPECT_FALSE(calls.has_outline("10"));
  EXPECT_TRUE(calls.has_outline("13"));
}

}  // namespace

}  // namespace backstop::test
