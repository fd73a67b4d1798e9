// Nobody gets another's answer, by a key, a rejoin, a remembered failure or a job.

#include "tests/support/tokens.hpp"
#include "tests/unit/pipeline/pipeline_test.hpp"
#include "text/strings.hpp"

namespace backstop::test {
namespace {

class Callers : public PipelineTest {
 protected:
  /// Each answer is the number of its request.
  void answer_with(int status, Duration delay = {}) {
    vendor.seen.clear();
    vendor.decide = [=, this](const Seen& seen) {
      vendor.seen.push_back(seen);
      return json(status, std::to_string(requests())).after(delay);
    };
  }

  static std::string result_of(const Reply& reply) {
    return contains(reply.body, "key_conflict") ? "conflict" : reply.body;
  }

  std::string keyed(const std::string& path, std::vector<Headers::Field> headers = {}) {
    headers.push_back({"Idempotency-Key", key});
    return result_of(call(post(path, "{}", headers)));
  }

  static Request sdk_send(const std::string& path, std::string_view count, Headers::Field header) {
    return post(path, "{}", {{"x-stainless-read-timeout", "10"}, {"x-stainless-retry-count", count}, header});
  }

  std::string key = "k";
};

struct TwoSends {
  std::string_view header;
  std::string first;
  std::string second;
  std::string_view second_gets;  // 1 is the first one's answer, and 2 its own
  std::string_view policy;
};

TEST_F(Callers, ASideEffectIsReplayedRunOrRefusedByWhatDiffers) {
  const std::vector<TwoSends> cases{
      {"Authorization", "Bearer ann", "Bearer bob", "2"},
      {"Authorization", "ann", "bob", "2", "request_headers: {authorization: real}"},
      {"x-trace-api-key", "1", "2", "2"},
      {"x-spanner-key", "1", "2", "2"},
      {"x-tenant-id", "a", "b", "2"},
      {"x-forwarded-user", "a", "b", "2"},
      {"Authorization", "Bearer " + jwt(), "Bearer " + jwt(R"("sub":"bob")"), "2"},
      {"Authorization", "Bearer " + jwt(), "Bearer " + jwt(R"("sub":"ann")", 2), "conflict"},
      {"x-amzn-oidc-data", jwt(), jwt(R"("sub":"bob")"), "2"},
      {"x-amzn-oidc-data", jwt(), jwt(R"("sub":"ann")", 2), "conflict"},
      {"Cookie", "session=ann", "session=bob", "2"},
      {"Cookie", "session=" + jwt(), "session=" + jwt(R"("sub":"ann")", 2), "conflict"},
      {"Cookie", "who=ann", "who=bob", "conflict"},
      {"Cookie", "AWSALB=1; AWSALBCORS=1", "AWSALB=2; AWSALBCORS=2", "1"},
      {"Cookie", "who=ann; __cf_bm=1", "__cf_bm=2; who=ann", "1"},
      {"Cookie", "_gateway_session=ann", "_gateway_session=bob", "2"},
      {"Cookie", "sid=ann; user=ann; __oailb=1", "_hjSession_7=1; user=ann; sid=ann", "1"},
      {"Cookie", "sid=ann", "sid=ann; sidebar=open", "conflict"},
      {"baggage", "auth=" + jwt() + ",trace=1", "auth=" + jwt() + ",trace=2", "1"},
      {"x-request-signature", jwt(), jwt(R"("sub":"2")"), "conflict"},
      {"Sec-Fetch-User", "?1", "", "1"},
      {"Signature-Input", R"(s=();created=1;keyid="a")", R"(s=();created=2;keyid="a")", "1"},
      {"Signature-Input", R"(s=();created=1;keyid="a")", R"(s=();created=1;keyid="b")", "conflict"},
      {"Authorization", "HMAC Credential=team/a&Signature=1", "HMAC Credential=team/b&Signature=1", "conflict"},
      {"x-shop", "a", "b", "conflict"},
      {"x-shop", "a", "b", "conflict", "idempotency: {on_mismatch: separate}"},
      {"x-shop", "a", "b", "2", "idempotency: {upstream_honors_keys: true}"},
      {"x-shop", "a", "b", "1", "idempotency: {ignore_headers: [X-Shop]}"},
      {"x-user", "a", "b", "1", "idempotency: {ignore_headers: [x-user]}"},
      {"x-shop", "a", "b", "1", "idempotency: {scope: route}"},
      {"Authorization", "Bearer 1", "Bearer 2", "1", "idempotency: {scope: route}"},
      {"x-portkey-trace-id", "1", "2", "1"},
      {"Authorization", "AWS4-HMAC-SHA256 Credential=A/20260101/aws4_request, Signature=1",
       "AWS4-HMAC-SHA256 Credential=A/20260102/aws4_request, Signature=2", "1"},
      {"Authorization", "AWS4-HMAC-SHA256 Credential=A/20260101/aws4_request, Signature=1",
       "AWS4-HMAC-SHA256 Credential=B/20260101/x, Signature=1", "2"},
      {"Authorization", "OAuth oauth_token=a, oauth_nonce=1", "OAuth oauth_token=a, oauth_nonce=2", "1"},
      {"Authorization", "OAuth oauth_token=a, oauth_nonce=1", "OAuth oauth_token=b, oauth_nonce=1", "2"},
      {"Authorization", "Odd who=a, nonce=1", "Odd who=b, nonce=1", "2"},
      {"Authorization", "SharedKey a:1", "SharedKey a:2", "1"},
  };
  for (const TwoSends& each : cases) {
    configure(each.policy);
    answer_with(200);
    key += "k";
    keyed(batches, {{each.header, each.first}});
    EXPECT_EQ(keyed(batches, {{each.header, each.second}}), each.second_gets)
        << each.header << each.second << each.policy;
    EXPECT_EQ(requests(), each.second_gets == "2" ? 2U : 1U);
  }
}

TEST_F(Callers, AGenerationIsKeptOnceForEachContext) {
  answer_with(200);
  std::string answers;
  for (const auto* shop : {"a", "b", "b", "a"}) answers += keyed(chat, {{"x-shop", shop}});
  EXPECT_EQ(answers, "1221");
}

TEST_F(Callers, AnotherContextJoinsNoRunningCall) {
  answer_with(200, 5s);
  auto first = begin(post(batches, "{}", {{"Idempotency-Key", key}, {"x-shop", "a"}}));
  EXPECT_EQ(keyed(batches, {{"x-shop", "b"}}), "conflict");
}

TEST_F(Callers, WithNoNamespaceAnotherUpstreamOrSecretIsAnotherService) {
  for (const auto& [name_space, second_gets] : {std::pair{"{}", "conflict"}, {"{namespace: shop}", "1"}}) {
    for (const auto* other :
         {"upstream: 'http://primary:81'", "upstream: 'http://primary', request_headers: {api-key: b}"}) {
      answer_with(200);
      key += "k";
      configure(fmt::format("idempotency: {}", name_space));
      keyed(batches);
      sidecar.reload(settings_of(fmt::format("routes: {{openai: {{{}, idempotency: {}}}}}", other, name_space)));
      EXPECT_EQ(keyed(batches), second_gets) << other;
    }
  }
}

TEST_F(Callers, WideningTheScopeRepeatsNoSideEffect) {
  answer_with(200);
  const std::string token = jwt();
  const std::string refreshed = jwt(R"("sub":"ann")", 2);
  keyed(batches, {{"Authorization", token}});
  configure("idempotency: {scope: route}");
  EXPECT_EQ(keyed(batches, {{"Authorization", token}}), "1");
  EXPECT_EQ(keyed(batches, {{"Authorization", refreshed}}), "conflict");
}

TEST_F(Callers, AKeptCallGoesOnlyToItsOwnResend) {
  const std::vector<std::array<std::string, 3>> cases{{chat, "x-tenant-id", "2"},
                                                      {chat, "x-shop", "2"},
                                                      {batches, "x-tenant-id", "2"},
                                                      {batches, "x-shop", "conflict"}};
  for (const auto& [path, header, other_gets] : cases) {
    loop.pass(1h);
    answer_with(200, 12s);
    call_and_leave(sdk_send(path, "0", {header, "a"}), 10s);
    auto other = begin(sdk_send(path, "1", {header, "b"}));
    EXPECT_EQ(call(sdk_send(path, "1", {header, "a"})).body, "1");
    EXPECT_EQ(result_of(loop.run(std::move(other))), other_gets) << path << header;
  }
}

TEST_F(Callers, AResendThatCannotRejoinGetsNoNewAllowance) {
  configure("retry: {max_attempts: 3}");
  vendor.play({json(500), json(500), json(200).after(1h), json(500)});
  call_and_leave(sdk_send(chat, "0", {"Authorization", jwt()}), 10s);
  EXPECT_EQ(call(sdk_send(chat, "1", {"Authorization", jwt(R"("sub":"ann")", 2)})).status, 500);
  EXPECT_EQ(requests(), 4U);
}

TEST_F(Callers, AKeptCallThatRetriesOnSharesItsAllowanceWithAResendThatCannotRejoin) {
  configure("retry: {max_attempts: 4}, breaker: off");
  vendor.play({json(500).after(11s), json(500)});
  call_and_leave(sdk_send(chat, "0", {"Authorization", jwt()}), 10s);
  EXPECT_EQ(call(sdk_send(chat, "1", {"Authorization", jwt(R"("sub":"ann")", 2)})).status, 500);
  loop.pass(1min);
  EXPECT_EQ(requests(), 5U);
}

TEST_F(Callers, AnUnmarkedResendInAnotherContextGetsNoNewAllowance) {
  configure("retry: {max_attempts: 2}");
  vendor.play({json(429), json(500), json(429)});
  for (const int issue : {1, 2}) call(post(batches, "{}", {{"Authorization", jwt(R"("sub":"ann")", issue)}}));
  EXPECT_EQ(requests(), 3U);
}

TEST_F(Callers, AFailureInDoubtGoesOnlyToItsOwnResend) {
  answer_with(500);
  call(sdk_send(batches, "0", {"x-shop", "a"}));
  EXPECT_EQ(result_of(call(sdk_send(batches, "1", {"x-shop", "b"}))), "conflict");
  EXPECT_EQ(call(sdk_send(batches, "0", {"x-shop", "c"})).body, "2");
  EXPECT_EQ(call(sdk_send(batches, "1", {"x-shop", "c"})).body, "2");
  EXPECT_EQ(call(sdk_send(batches, "1", {"x-shop", "a"})).body, "1");
}

TEST_F(Callers, ARerunReplaysUnderARefreshedTokenButNotForAnother) {
  const std::string vertex = "/gemini/v1/projects/p/locations/l/models/m:generateContent";
  const std::vector<std::pair<std::string, TwoSends>> cases{
      {batches, {"Authorization", jwt(), jwt(R"("sub":"ann")", 2), "1"}},
      {chat, {"Authorization", jwt(), jwt(R"("sub":"bob")"), "2"}},
      {vertex, {"Authorization", "Bearer ya29.a", "Bearer ya29.b", "1"}},
      {chat, {"Authorization", "Bearer ya29.a", "Bearer ya29.b", "2"}},
      {chat, {"x-tenant-id", "a", "b", "2"}},
      {chat, {"x-launch", "a", "b", "1"}},
      {chat, {"Cookie", "session=a", "session=b", "2"}},
      {batches, {"x-launch", "a", "b", "conflict"}},
  };
  for (const auto& [path, sends] : cases) {
    answer_with(200);
    key += "k";
    std::string answer;
    for (const std::string& value : {sends.first, sends.second}) {
      sidecar.shared.job.emplace(key);
      configure("");
      answer = result_of(call(post(path, "{}", {{sends.header, value}})));
    }
    EXPECT_EQ(answer, sends.second_gets) << path << sends.second;
  }
}

TEST_F(Callers, TenantsAndRefreshedTokensShareTheirAccountsCooldown) {
  vendor.play({json(429).with("Retry-After", "5"), json(200)});
  const std::string token = jwt();
  const std::string refreshed = jwt(R"("sub":"ann")", 2);
  auto first = begin(post(chat, "{}", {{"Authorization", token}, {"x-tenant-id", "a"}}));
  loop.pass(1s);
  EXPECT_GE(call(post(chat, "{}", {{"Authorization", refreshed}, {"x-tenant-id", "b"}})).took, 4s);
}

}  // namespace
}  // namespace backstop::test
