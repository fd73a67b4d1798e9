#include "policies/vendors/bedrock/signature.hpp"
#include "tests/unit/pipeline/pipeline_test.hpp"

namespace backstop::test {
namespace {

class RefreshingToken : public PipelineTest {
 protected:
  RefreshingToken() {
    configure("auth: google");
    sidecar.fetch_time = 1s;
    sidecar.issue = [this](const Auth&, WallTime time) {
      ++fetches;
      if (is_down) throw std::runtime_error("the issuer is down");
      return Credential{
          .token = fmt::format("t{}", fetches), .key_id = "id", .secret_key = "secret", .expires = time + 1h};
    };
    vendor.play({json(200)});
  }

  /// The token that a call was last sent with, or else its status, and how long it took.
  std::string token_of_call(const std::string& path = chat) {
    const Reply reply = call(post(path, fmt::format(R"({{"n":{}}})", ++calls)));
    const auto sent = reply.status == 200 ? std::string(vendor.seen.back().request.headers.get("authorization"))
                                          : std::to_string(reply.status);
    return fmt::format("{} in {}", sent, reply.took / 1s);
  }

  int fetches = 0;
  int calls = 0;
  bool is_down = false;
};

TEST_F(RefreshingToken, AllRoutesShareOneFetchAndTheCallersKeyStaysBehind) {
  auto first = begin(post(messages, "{}", {{"x-api-key", "mine"}, {"x-user-token", "kept"}}));
  EXPECT_EQ(token_of_call(), "Bearer t1 in 1");
  loop.run(std::move(first));
  configure("auth: {type: google}, cooldown: false");
  EXPECT_EQ(token_of_call(), "Bearer t1 in 0");
  EXPECT_FALSE(vendor.seen.front().request.headers.find("x-api-key"));
  EXPECT_TRUE(vendor.seen.front().request.headers.find("x-user-token"));
  EXPECT_EQ(fetches, 1);
}

TEST_F(RefreshingToken, IsRenewedEarlyWithNoCallWaiting) {
  token_of_call();
  loop.pass(56min);
  EXPECT_EQ(token_of_call(), "Bearer t1 in 0");
  loop.pass(2s);
  EXPECT_EQ(token_of_call(), "Bearer t2 in 0");
}

TEST_F(RefreshingToken, ServesToItsEndWhileRenewingFails) {
  token_of_call();
  is_down = true;
  loop.pass(59min);
  for (int i = 0; i < 100; ++i) {
    ASSERT_EQ(token_of_call(), "Bearer t1 in 0");
    loop.pass(100ms);
  }
  EXPECT_LE(fetches, 11);
  loop.pass(1min);
  const Reply reply = call(post(batches));
  EXPECT_EQ(reply.status, 503);
  EXPECT_THAT(reply.body, HasSubstr("the issuer is down"));
  EXPECT_EQ(reply["x-should-retry"], "");
}

TEST_F(RefreshingToken, AnExpiredOneIsReplacedAtNoAttemptEvenForASideEffect) {
  configure("auth: google, retry: {max_attempts: 2}");
  vendor.play({json(401), json(429), json(200)});
  EXPECT_THAT(token_of_call(batches), ::testing::StartsWith("Bearer t2"));
  EXPECT_EQ(requests(), 3U);
}

TEST_F(RefreshingToken, AnUpstreamThatRefusesEveryOneCausesFewFetches) {
  vendor.play({json(401)});
  sidecar.fetch_time = 0s;
  for (int i = 0; i < 50; ++i) ASSERT_EQ(token_of_call(), "401 in 0");
  EXPECT_EQ(fetches, 4);
  EXPECT_EQ(requests(), 53U);
}

TEST_F(RefreshingToken, ASlowSourceFailsCallsInTimeAndIsNoOutage) {
  sidecar.fetch_time = 20s;
  EXPECT_EQ(token_of_call(), "503 in 8");
  for (int i = 0; i < 30; ++i) ASSERT_EQ(token_of_call(), "503 in 0");
  EXPECT_EQ(sidecar.shared.gates.totals().down, 0U);
  loop.pass(13s);
  EXPECT_EQ(token_of_call(), "Bearer t1 in 0");
}

TEST_F(RefreshingToken, WithNoneACallGoesToTheNextTarget) {
  is_down = true;
  configure(
      "auth: google, retry: {max_attempts: 1}, fallbacks: [{model: small}, {upstream: 'http://second', auth: caller}]");
  EXPECT_EQ(call(post(chat, "{}", {{"Authorization", "mine"}})).status, 200);
  ASSERT_EQ(requests(), 1U);
  EXPECT_EQ(vendor.seen.front().request.headers.get("authorization"), "mine");
}

Request signed_call(std::string path, std::string_view signer, std::string_view region = "eu-west-1") {
  const std::string signature =
      fmt::format("AWS4-HMAC-SHA256 Credential={}/20270115/{}/bedrock/aws4_request, Signature=1", signer, region);
  return post(std::move(path), "{}",
              {{"Authorization", signature}, {"X-Amz-Security-Token", signer}, {"Idempotency-Key", "k"}});
}

using Signing = PipelineTest;

TEST_F(Signing, FollowsTheCallersRegionAndItsSessionCountsForNoKey) {
  const std::string path = "/bedrock/model/m/converse";
  sidecar.reload(settings_of("routes: {bedrock: {auth: aws}}"));
  vendor.play({json(200)});
  call(signed_call(path, "ONE"));
  EXPECT_EQ(call(signed_call(path, "TWO"))["idempotent-replayed"], "true");
  EXPECT_EQ(call(signed_call(path, "TWO", "us-west-2"))["idempotent-replayed"], "");
  EXPECT_EQ(call(signed_call(path, "TWO", "evil.test")).status, 400);
  sidecar.reload(settings_of("routes: {bedrock: {auth: {type: aws, profile: other}}}"));
  EXPECT_EQ(call(signed_call(path, "ONE"))["idempotent-replayed"], "");

  ASSERT_EQ(requests(), 3U);
  const Seen& second = vendor.seen.at(1);
  EXPECT_EQ(second.host, "bedrock-runtime.us-west-2.amazonaws.com");
  EXPECT_THAT(std::string(second.request.headers.get("authorization")),
              HasSubstr("Credential=id/20270115/us-west-2/bedrock/aws4_request"));
  EXPECT_EQ(second.request.headers.get("x-amz-security-token"), "issued");
}

TEST_F(Signing, ASignedCallIsRefusedWhereItsSignatureWouldGoOn) {
  const auto status_under = [&](std::string_view keys) {
    sidecar.reload(settings_of(fmt::format("routes: {{bedrock: {{upstream: 'http://aws', {}}}}}", keys)));
    return call(signed_call("/bedrock/model/m/converse", keys)).status;
  };
  vendor.play({json(200)});
  EXPECT_EQ(status_under(""), 403);
  EXPECT_EQ(status_under("request_headers: {Authorization: Bearer key}"), 200);
}

TEST(AwsScope, IsReadOnlyFromAwsOwnHosts) {
  const auto scope = [](std::string_view host) {
    return fmt::format("{}/{}", aws_scope_of(host).region, aws_scope_of(host).service);
  };
  EXPECT_EQ(scope("bedrock-runtime-fips.us-gov-west-1.amazonaws.com"), "us-gov-west-1/bedrock");
  EXPECT_EQ(scope("vpce-1-a2.bedrock-runtime.eu-west-1.vpce.amazonaws.com"), "eu-west-1/bedrock");
  EXPECT_EQ(scope("bedrock-mantle.us-east-1.api.aws"), "us-east-1/bedrock-mantle");
  EXPECT_EQ(scope("runtime.sagemaker.us-east-2.amazonaws.com"), "us-east-2/sagemaker");
  EXPECT_EQ(scope("abc.lambda-url.us-east-2.on.aws"), "us-east-2/lambda");
  EXPECT_EQ(scope("bedrock.us-east-1.example.com"), "/");
}

}  // namespace
}  // namespace backstop::test
