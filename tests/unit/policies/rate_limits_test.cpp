#include <map>

#include "policies/gate/shadow_bucket.hpp"
#include "policies/gate/token_estimate.hpp"
#include "tests/unit/checks.hpp"

namespace backstop::test {
namespace {

using ::testing::DoubleNear;

constexpr TimePoint noon{12h};
constexpr auto careless = ShadowBucket::careless;

RateLimits limits_in(const std::map<std::string_view, std::string_view>& headers) {
  return read_rate_limits([&](std::string_view name) { return headers.contains(name) ? headers.at(name) : ""; });
}

TEST(RateLimitHeaders, EachVendorsAreRead) {
  const auto openai = limits_in({{"x-ratelimit-limit-tokens", "30000"},
                                 {"x-ratelimit-remaining-tokens", "29000"},
                                 {"x-ratelimit-reset-tokens", "6m0.5s"}})[all_tokens]
                          .value();
  EXPECT_EQ(std::tie(openai.limit, openai.remaining, openai.reset), std::tuple(30000, 29000, 360'500ms));

  const auto azure = limits_in({{"x-ratelimit-limit-requests", "25"},
                                {"x-ratelimit-remaining-requests", "24"},
                                {"x-ratelimit-reset-requests", "0"},
                                {"x-ratelimit-renewalperiod-requests", "10"}})[requests_sent]
                         .value();
  EXPECT_EQ(std::tie(azure.reset, azure.period), std::tuple(std::nullopt, 10s));

  const auto anthropic = limits_in({{"anthropic-ratelimit-input-tokens-limit", "100"},
                                    {"anthropic-ratelimit-input-tokens-remaining", "90"},
                                    {"anthropic-ratelimit-tokens-limit", "120"},
                                    {"anthropic-ratelimit-tokens-remaining", "110"}});
  EXPECT_EQ(anthropic[input_tokens].value().remaining, 90);
  EXPECT_FALSE(anthropic[all_tokens]);

  EXPECT_TRUE(
      limits_in({{"x-ratelimit-limit-req-minute", "360"}, {"x-ratelimit-remaining-req-minute", "0"}})[requests_sent]);
}

TEST(RateLimitHeaders, SenselessOnesAreNoLimit) {
  for (const auto& [limit, remaining] :
       {std::pair{"0", "0"}, {"-1", "-1"}, {"10", "-1"}, {"10", ""}, {"", "5"}, {"nan", "1"}}) {
    EXPECT_FALSE(limits_in(
        {{"x-ratelimit-limit-requests", limit}, {"x-ratelimit-remaining-requests", remaining}})[requests_sent])
        << limit;
  }
  EXPECT_FALSE(limits_in({{"x-ratelimit-limit-requests", "9"},
                          {"x-ratelimit-remaining-requests", "1"},
                          {"x-ratelimit-reset-requests", "soon"}})[requests_sent]
                   .value()
                   .reset);
}

/// One request a second, each answered at once with the next of these readings.
ShadowBucket bucket_after(const std::vector<LimitReading>& readings) {
  ShadowBucket bucket({});
  ShadowBucket::Mark mark{noon - 1s * std::ssize(readings)};
  for (const LimitReading& reading : readings) {
    mark = {mark.time + 1s, mark.sends + 1, mark.spent + 1};
    bucket.read(reading, mark, mark);
  }
  return bucket;
}

TEST(ShadowBuckets, AnOldReadingIsBroughtUpToDate) {
  ShadowBucket bucket({});
  bucket.read({60, 10}, {noon - 5s, 1, 1}, {noon, 13, 13});  // 10, and 5 refilled, less 12 sent since
  EXPECT_EQ(bucket.room_at(3, careless, noon), noon);
  EXPECT_EQ(bucket.room_at(5, careless, noon), noon + 2s);
  EXPECT_FALSE(bucket.is_known(noon + 2min));
}

TEST(ShadowBuckets, WhatCannotFitGoesWhenTheBucketIsFull) {
  EXPECT_EQ(bucket_after({{60, 30}}).room_at(1000, 1, noon), noon + 30s);
}

TEST(ShadowBuckets, AShortResetShowsASmallBucket) {
  EXPECT_EQ(bucket_after({{1200, 0, 2s}}).room_at(1, careless, noon + 30s, 59), noon + 31s);
}

TEST(ShadowBuckets, ABucketThatWasNeverSeenDeeperIsNotTakenForSomebodyElsesUse) {
  EXPECT_EQ(bucket_after({{1200, 9}, {1200, 9}, {1200, 9}}).room_at(1, 1, noon), noon);
}

TEST(ShadowBuckets, ALongResetShowsADailyLimit) {
  EXPECT_EQ(bucket_after({{1440, 0, 24h}}).room_at(1, careless, noon), noon + 1min);
}

TEST(ShadowBuckets, ADailyLimitsReserveIsOnlyOfAMinute) {
  ShadowBucket bucket({.reserve = 0.02});
  bucket.read({1000, 15, 23h}, {noon, 1, 1}, {noon, 1, 1});
  EXPECT_EQ(bucket.room_at(14, 1, noon), noon);
}

TEST(ShadowBuckets, RoundingAndACountedTokenLimitAreNotSomebodyElsesUse) {
  ShadowBucket rounded({.rounding = 1});
  rounded.read({60, 3, 57s}, {noon, 1, 1}, {noon, 1, 1});
  rounded.read({60, 2, 57500ms}, {noon + 900ms, 2, 2}, {noon + 900ms, 2, 2});
  EXPECT_EQ(rounded.room_at(1, 1, noon + 900ms), noon + 900ms);

  ShadowBucket counted({});
  counted.read({30'000, 6000, 48s}, {noon, 1, 40, 960}, {noon, 1, 40});
  counted.read({30'000, 5000, 50s}, {noon, 2, 80, 1920}, {noon, 2, 80});
  EXPECT_EQ(counted.room_at(1000, 1, noon), noon);
}

TEST(ShadowBuckets, AResetTimeThatStandsStillShowsAWindow) {
  const ShadowBucket bucket = bucket_after({{60, 3, 43s}, {60, 2, 42s}, {60, 1, 41s}, {60, 0, 40s}});
  EXPECT_EQ(bucket.room_at(1, careless, noon), noon + 40s);
  EXPECT_EQ(bucket.room_at(60, careless, noon + 40s), noon + 40s);
}

TEST(ShadowBuckets, OthersUseHoldsBackOnlyTheCareful) {
  const ShadowBucket shared = bucket_after({{600, 100, 50s}, {600, 60, 54s}});
  EXPECT_EQ(shared.room_at(1, careless, noon), noon);
  EXPECT_GT(shared.room_at(1, 1, noon), noon + 10s);
  EXPECT_EQ(bucket_after({{600, 51}, {600, 60}}).room_at(1, 1, noon), noon);
}

TEST(TokenEstimates, FollowTheUsage) {
  TokenEstimate estimate;
  EXPECT_EQ(estimate.cost_of({4000}), (Cost{1, 1000, 1000, 0}));
  for (int i = 0; i < 50; ++i) estimate.learn(4000, {2000, 300, 1500});
  EXPECT_THAT(estimate.cost_of({8000}), ElementsAre(1, DoubleNear(4300, 10), DoubleNear(1000, 10), DoubleNear(300, 1)));
}

TEST(TokenEstimates, TokensThatWereNotInAPromptSayNothingOfTheNext) {
  TokenEstimate estimate;
  for (int i = 0; i < 50; ++i) estimate.learn(60, {20'000});
  EXPECT_NEAR(estimate.cost_of({20'000})[all_tokens], 12'000, 50);
  EXPECT_EQ(estimate.least_cost_of(20'000), (Cost{1, 5000, 0, 0}));
}

TEST(TokenEstimates, AWarmedCacheAndATokenLimitMakeTheNextCallCheap) {
  TokenEstimate estimate;
  estimate.learn(80'000, {.input = 20'000, .output = 4000, .newly_cached = 20'000});
  EXPECT_THAT(estimate.cost_of({80'000, 5}), ElementsAre(1, DoubleNear(20'005, 1), DoubleNear(90, 1), 5));
}

TEST(TokenEstimates, ATokenLimitIsFoundNearEitherEnd) {
  const std::string prompt = fmt::format(R"("input":"{} \"max_tokens\": 1")", std::string(5000, 'x'));
  EXPECT_EQ(size_of_prompt("{" + prompt + R"(,"max_tool_calls":2,"max_output_tokens": 70})").most_output, 70);
  EXPECT_EQ(size_of_prompt(R"({"max_tokens":9,)" + prompt + "}").most_output, 9);
  EXPECT_EQ(size_of_prompt(R"({"max_tokens":null,)" + prompt + "}").most_output, std::nullopt);
}

TEST(TokenEstimates, AnImageIsNotText) {
  std::string prose;
  std::string image;
  for (int i = 0; i < 4000; ++i) prose += "A word. ";
  for (int i = 0; i < 12000; ++i) image += "iVBOR+w0";
  EXPECT_EQ(size_of_prompt(prose).text_bytes, 32000);
  EXPECT_EQ(size_of_prompt(prose + image).text_bytes, 32000);
}

}  // namespace
}  // namespace backstop::test
