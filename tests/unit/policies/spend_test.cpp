#include "policies/requests/body_facts.hpp"
#include "policies/spend/account.hpp"
#include "policies/spend/estimates.hpp"
#include "policies/spend/prices.hpp"
#include "tests/support/wire.hpp"
#include "tests/unit/checks.hpp"

namespace backstop::test {
namespace {

using namespace wire;

TEST(Prices, TheFirstMatchWinsAndCachedTokensHaveTheirOwn) {
  const std::vector<Price> prices{{"gpt-5-mini*", 1, 2}, {"gpt-5*", 10, 100, 1, 20}};
  const Usage usage{6'000'000, 1'000'000, 2'000'000, 3'000'000};
  EXPECT_DOUBLE_EQ(price_of(prices, "gpt-5-mini")->cost_of(usage), 6 + 2);
  EXPECT_DOUBLE_EQ(price_of(prices, "gpt-5.1")->cost_of(usage), 10 + 100 + 2 + 60);
  EXPECT_EQ(price_of(prices, "o3"), nullptr);
}

TEST(Prices, ASmallCostKeepsItsDigits) {
  EXPECT_EQ(format_cost(0), "0.00");
  EXPECT_EQ(format_cost(6.6), "6.60");
  EXPECT_EQ(format_cost(0.000421), "0.00042");
}

TEST(SpendAccount, TenTenthsReachOne) {
  const SpendPolicy limits{.cost = 1};
  SpendAccount account;
  for (int i = 0; i < 10; ++i) account.settle({}, {1, 0, 0.1});
  EXPECT_EQ(limits.limit_reached_by(account.spent()), "cost");
}

TEST(SpendAccount, AStoreThatHasLostItsDataGivesNothingBack) {
  SpendAccount account;
  account.settle({}, {2, 20});
  account.note_saved(account.own(), {5, 50});
  account.note_saved(account.own(), {2, 20});
  EXPECT_EQ(account.spent(), (Spent{5, 50}));
}

TEST(WrittenText, IsMeasuredInAnyDialectHoweverItIsCut) {
  for (const std::string& answer : {
           chat_role() + chat_text("one") + chat_text(R"(t\"o )") + chat_finish() + chat_done(),
           message_start() + message_text("one two!"),
           gemini_text("one two!") + gemini_finish(),
           typed("response.output_text.delta", R"("item_id":"msg_1","delta":"one two!","obfuscation":"abc")"),
           aws_frame("contentBlockDelta", R"({"delta":{"text":"one "},"p":"abcd"})") +
               aws_frame("\"", R"({"text":"two!"})"),
           std::string(R"({"model": "text", "response": "one two!", "images": [{"b64_json": "AAAA"}]})"),
       }) {
    WrittenText text;
    for (const char byte : answer) text.add({&byte, 1});
    EXPECT_EQ(text.bytes(), 8) << answer;
  }
}

TEST(OutputLimit, IsFoundInEachDialectAndNotInATool) {
  const auto limit_in = [](std::string_view body) {
    BodyFacts facts;
    facts.read(BodyFacts::Topic::output_limit, body);
    return facts.output_limit;
  };
  EXPECT_EQ(limit_in(R"({"max_tokens":null,"max_completion_tokens":7})"), 7);
  EXPECT_EQ(limit_in(R"({"generationConfig":{"maxOutputTokens":7}})"), 7);
  EXPECT_EQ(limit_in(R"({"inferenceConfig":{"maxTokens":7}})"), 7);
  EXPECT_EQ(limit_in(R"({"tools":[{"max_tokens":7}],"options":{"num_predict":-1}})"), std::nullopt);
}

}  // namespace
}  // namespace backstop::test
