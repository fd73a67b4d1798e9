#include "proxy/settings/addresses.hpp"
#include "proxy/settings/settings.hpp"
#include "tests/unit/checks.hpp"

namespace backstop::test {
namespace {

TEST(SpendSettings, EachSlipIsNamedWithItsLine) {
  for (const auto& [policy, words] : std::vector<std::pair<std::string, std::string>>{
           {"defaults:\n  spend: {calls: 1, per: 1M}", "policy:2:26: spend.per: '1M' could be months"},
           {"defaults:\n  spend: {cost: 5}", "policy:2:1: spend.cost: needs prices"},
           {"prices:\n  m: {input: 1}", "policy:2:3: prices.m: needs both input and output"},
           {"prices:\n  m: {input: $1, output: 2}", "write a number"},
       }) {
    EXPECT_THAT(load_settings(policy, "policy").errors, ::testing::ElementsAre(::testing::HasSubstr(words)));
  }
  EXPECT_THAT(load_settings("routes: {openai: {spend: on}}", "policy").warnings,
              ::testing::ElementsAre(::testing::HasSubstr("bounds nothing")));
}

TEST(Prices, OneThatAnEarlierPatternHidesIsWarnedOf) {
  const auto warnings = [](std::string_view first, std::string_view second) {
    const std::string text = fmt::format("prices:\n  '{}': &a {{input: 1, output: 1}}\n  '{}': *a", first, second);
    return load_settings(text, "p").warnings;
  };
  EXPECT_THAT(warnings("gpt-5*", "gpt-5-pro*"),
              ::testing::ElementsAre(::testing::MatchesRegex("p:3:3: .*'gpt-5.' matches first.*")));
  EXPECT_THAT(warnings("gpt-5-pro*", "gpt-5*"), ::testing::IsEmpty());
  EXPECT_THAT(warnings("gpt-5*", "*-pro"), ::testing::IsEmpty());
}

TEST(Addresses, APasswordMayHoldAnAtSign) {
  std::vector<std::string> unusable;
  const auto proxy = egress_proxy(
      [](const std::string& name) { return name == "HTTPS_PROXY" ? "http://a%5Cb:c@d@127.0.0.1:3/" : ""; }, unusable);
  EXPECT_EQ(to_string(proxy.value().endpoint), "127.0.0.1:3");
  EXPECT_EQ(proxy.value().user_and_password, "a\\b:c@d");
  EXPECT_EQ(parse_redis_url("redis://a:c@d@127.0.0.1:3").credentials.password, "c@d");
}

}  // namespace
}  // namespace backstop::test
