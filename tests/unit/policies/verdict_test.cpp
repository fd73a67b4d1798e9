#include "policies/retry/verdict.hpp"

#include <fmt/format.h>

#include "tests/unit/checks.hpp"

namespace backstop::test {
namespace {

using Kind = Verdict::Kind;

constexpr WallTime epoch_1000{1000s};

Verdict verdict_on(int status, std::string_view fields, const Policy& policy = {}, HintHeaders hints = {}) {
  const std::string body = fmt::format(R"({{"error":{{{}}}}})", fields);
  return judge({status, body, hints}, policy, epoch_1000);
}

TEST(Verdict, EachKnownErrorHasItsMeaning) {
  struct Row {
    int status;
    std::string_view fields;
    std::string_view means;
  };
  for (const auto& [status, fields, means] : std::vector<Row>{
           {429, R"("type":"insufficient_quota")", "quota 429"},
           {200, R"("code":"project_spend_limit_exceeded")", "quota 429"},
           {429, R"("message":"insufficient_quota")", "rate_limit 429"},
           {429, R"("details":{"error_code":"contract_spend_limit_reached"})", "quota 429"},
           {400, R"("message":"Your credit balance is too low")", "quota 400"},
           {402, "", "quota 402"},
           {429, R"("code":1113)", "quota 429"},
           {429, R"("message":"Request too large: Limit 30, Requested 31.")", "quota 429"},
           {429, R"("message":"Request too large: Limit 30, Requested 29.")", "rate_limit 429"},
           {429, R"("details":[{"@type":"QuotaFailure","violations":[{"quotaId":"APerDay"}]}])", "quota 429"},
           {429, R"("details":[{"@type":"QuotaFailure","violations":[{"quotaId":"APerMinute"}]}])", "rate_limit 429"},
           {429, R"("details":[{"@type":"ErrorInfo","metadata":{"quota_limit_value":"0"}}])", "quota 429"},
           {200, R"("type":"billing_error")", "quota 402"},
           {500, R"("code":"bio_policy")", "content_refusal 400"},
           {403, R"("message":"Your input was flagged")", "content_refusal 403"},
           {400, R"("message":"prompt is too long: 9 tokens")", "context_length 400"},
           {500, R"("message":"prompt is too long")", " 500"},
           {200, R"("code":"context_length_exceeded")", "context_length 400"},
           {400, R"("details":[{"@type":"ErrorInfo","reason":"API_KEY_INVALID"}])", "auth 400"},
           {400, R"("code":"model_not_found")", "not_found 400"},
           {200, R"("code":"image_file_too_large")", "bad_request 400"},
           {200, R"("type":"permission_error")", "auth 403"},
           {200, R"("code":"422")", " 422"},
           {200, R"("code":503,"message":"overloaded")", "unavailable 503"},
           {200, R"("type":"overloaded_error")", "overload 529"},
           {200, R"("type":"invalid_request_error","code":"rate_limit_exceeded")", "rate_limit 429"},
           {200, R"("code":"vector_store_timeout")", "timeout 504"},
           {200, R"("type":"api_error")", "server_error 500"},
           {502, R"("type":"invalid_request_error")", " 502"},
           {498, "", "overload 529"},
           {499, "", "unavailable 503"},
       }) {
    const Verdict verdict = verdict_on(status, fields);
    EXPECT_EQ(fmt::format("{} {}", name_of(verdict.fault), verdict.status), means) << fields;
    EXPECT_EQ(verdict.is_passing(), !is_lasting(verdict.fault) && verdict.status >= 429) << fields;
  }
}

TEST(Verdict, AnErrorIsFoundInEachShape) {
  for (const auto* body : {R"([{"error":{"code":"model_not_found"}}])", R"({"object":"error","type":"invalid_model"})",
                           R"({"detail":{"code":"model_not_found"}})"}) {
    EXPECT_EQ(judge({400, body}, {}, {}).fault, Fault::not_found) << body;
  }
  EXPECT_EQ(judge({400, R"({"error":"Incorrect API key"})"}, {}, {}).fault, Fault::auth);
}

TEST(Verdict, AGenericApiIsJudgedByItsStatusAlone) {
  const auto generic = [](int status) {
    return judge({.status = status, .body = R"({"code":"refund_policy"})", .from_llm_vendor = false}, {}, {}).kind;
  };
  EXPECT_EQ(generic(500), Kind::in_doubt);
  EXPECT_EQ(generic(408), Kind::refused);
  EXPECT_EQ(generic(402), Kind::unlisted);
  EXPECT_EQ(generic(498), Kind::unlisted);
}

TEST(Verdict, OnlyAVendorThatIsDownSignalsAnOutage) {
  EXPECT_TRUE(verdict_on(200, "").signals_outage);
  EXPECT_TRUE(verdict_on(499, "").signals_outage);
  EXPECT_FALSE(verdict_on(500, R"("code":"cyber_policy")").signals_outage);
  EXPECT_FALSE(verdict_on(200, R"("type":"overloaded_error")").signals_outage);
}

TEST(Verdict, AListedStatusIsRetriedThoughItUsuallyLasts) {
  Policy policy;
  policy.retry.statuses.set(404);
  EXPECT_TRUE(verdict_on(404, R"("code":"model_not_found")", policy).is_passing());
  EXPECT_FALSE(verdict_on(429, R"("code":"cyber_policy")", policy).is_passing());
}

TEST(Verdict, TheBodyGivesAHintOnlyWhereHeadersDoNot) {
  const std::map<std::string_view, std::optional<Duration>> hints{
      {R"("details":[{"@type":"x/google.rpc.RetryInfo","retryDelay":"1.250000000s"}])", 1250ms},
      {R"("metadata":{"headers":{"X-RateLimit-Reset":"1007000"}})", 7s},
      {R"("resets_at":1003)", 3s},
      {R"("message":"Please try again in 1m2.5s. Visit us.")", 62500ms},
      {R"("message":"Try again in 20ms")", 20ms},
      {R"("message":"Please retry after 86400 seconds, or call")", 24h},
      {R"("message":"Try again in 5 days or so")", 120h},
      {R"("message":"Try again in 5 short moments")", std::nullopt},
      {R"("message":"Try again in a bit","resets_at":999)", std::nullopt},
  };
  for (const auto& [fields, hint] : hints) {
    EXPECT_EQ(verdict_on(429, fields).hint, hint) << fields;
    EXPECT_EQ(verdict_on(429, fields, {}, {"", "9"}).hint, 9s) << fields;
  }
  EXPECT_EQ(verdict_on(503, R"("message":"Try again in 30 seconds")").hint, std::nullopt);
}

TEST(Verdict, TheRetryAfterOfA200CountsOnlyForARateLimit) {
  EXPECT_EQ(verdict_on(200, R"("code":429)", {}, {"", "9"}).hint, 9s);
  EXPECT_EQ(verdict_on(200, R"("code":503)", {}, {"", "9"}).hint, std::nullopt);
}

TEST(Verdict, ThePolicysFirstRuleThatMatchesWhollyComesFirst) {
  using enum ErrorRule::Then;
  const Policy policy{.errors = {{400, "", "caf\xC3\xA9 \"DOWN\"", retry},
                                 {429, "Insufficient_Quota", "", retry},
                                 {{}, "gone", "", fall_back},
                                 {503, "", "", stop}}};
  EXPECT_EQ(verdict_on(400, R"("message":"The caf\u00e9 \"down\"")", policy).kind, Kind::in_doubt);
  EXPECT_EQ(verdict_on(422, R"("message":"The caf\u00e9 \"down\"")", policy).kind, Kind::unlisted);
  EXPECT_EQ(verdict_on(429, R"("code":"insufficient_quota")", policy).fault, Fault::rate_limit);
  EXPECT_TRUE(verdict_on(503, R"("status":"GONE")", policy).falls_back);

  const Verdict stopped = verdict_on(200, R"("code":503)", policy);
  EXPECT_EQ(stopped.kind, Kind::lasting);
  EXPECT_TRUE(stopped.may_have_acted);
  EXPECT_FALSE(stopped.signals_outage);
}

TEST(Verdicts, A402IsAThrottleOnlyWithAWaitAndFromAVendor) {
  const Verdict throttle = judge({.status = 402, .hints = {.retry_after = "2"}}, {}, {});
  EXPECT_EQ(std::tie(throttle.kind, throttle.fault, throttle.hint),
            std::tuple(Verdict::Kind::refused, Fault::rate_limit, Duration{2s}));
  EXPECT_EQ(judge({.status = 402}, {}, {}).fault, Fault::quota);
  EXPECT_TRUE(judge({.status = 402, .hints = {.retry_after = "2"}, .from_llm_vendor = false}, {}, {}).is_final());
}

TEST(Verdicts, SpentCreditIsSeenWhereTheErrorIsAString) {
  for (const int status : {403, 429})
    EXPECT_EQ(judge({status, R"({"code":"denied","error":"Team t has used all available credits."})"}, {}, {}).fault,
              Fault::quota);
}

}  // namespace

}  // namespace backstop::test
