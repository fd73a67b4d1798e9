// Accounts and tiers of one vendor that do not answer alike.

#include "tests/unit/checks.hpp"
#include "tests/unit/pipeline/pipeline_test.hpp"

namespace backstop::test {
namespace {

using UnequalAccounts = PipelineTest;

TEST_F(UnequalAccounts, OneTiersRefusalHoldsNoOther) {
  configure("retry: {max_attempts: 1}");
  vendor.play({json(429).with("Retry-After", "30"), json(200)});
  EXPECT_EQ(call(post(chat, R"({"model":"m","service_tier":"flex"})")).status, 429);
  EXPECT_EQ(call(post(chat, R"({"model":"m","service_tier":"auto"})")).took, 0s);
  EXPECT_GE(call(post(chat, R"({"model":"m","service_tier":"flex"})")).took, 30s);
}

TEST_F(UnequalAccounts, AModelThatOneMemberMayUseIsFoundThere) {
  configure("pool: [{upstream: 'http://a'}, {upstream: 'http://b'}], retry: {max_attempts: 1}");
  for (const Script& refusal : {json(404, R"({"error":{"code":"model_not_found"}})"), json(403),
                                json(400, R"({"error":{"message":"This organization has been disabled."}})")}) {
    vendor.decide = [&](const Seen& seen) { return seen.host == "a" ? refusal : json(200); };
    for (int i = 0; i < 12; ++i) EXPECT_EQ(call(post(chat)).status, 200);
  }
  vendor.play({json(404)});
  EXPECT_EQ(call(post(chat, R"({"model":"misspelt"})")).status, 404);
}

TEST_F(UnequalAccounts, CloudCallsThatCannotWorkSayWhy) {
  sidecar.reload(settings_of("routes: {vertex: {upstream: 'http://a'}, bedrock: {upstream: 'http://a'}}"));
  EXPECT_THAT(call(post("/vertex/")).body, ::testing::HasSubstr("GOOGLE_CLOUD_PROJECT"));
  EXPECT_THAT(call(post("/bedrock/model/m/invoke-with-bidirectional-stream")).body,
              ::testing::HasSubstr("two_way_stream"));
  EXPECT_EQ(requests(), 0);
}

}  // namespace
}  // namespace backstop::test
