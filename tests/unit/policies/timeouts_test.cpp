#include "policies/timeouts.hpp"

#include "policies/clients/unit_warning.hpp"
#include "tests/unit/checks.hpp"

namespace backstop::test {
namespace {

TEST(Timeouts, TheCallersTotalCannotExceedTheRoutes) {
  EXPECT_EQ(resolve_timeouts({}, {.caller_total = 30s}).total, 30s);
  EXPECT_EQ(resolve_timeouts({}, {.caller_total = 2h}).total, 1h);
}

TEST(Timeouts, AttemptAndIdleRiseToTheSdksTimeoutUnlessTheFileSetsThem) {
  EXPECT_EQ(resolve_timeouts({}, {.read_timeout = "30"}).attempt, 10min);
  const CallTimeouts raised = resolve_timeouts({.idle = 5s}, {.read_timeout = "1800.0"});
  EXPECT_EQ(raised.attempt, 30min);
  EXPECT_EQ(raised.idle, 5s);
}

TEST(Timeouts, TheExactHeaderIsPreferredAndWordsAreSkipped) {
  EXPECT_EQ(resolve_timeouts({}, {.read_timeout = "0.5", .stainless_timeout = "600"}).declared, 500ms);
  EXPECT_EQ(resolve_timeouts({}, {.stainless_timeout = "NOT_GIVEN"}).declared, std::nullopt);
}

TEST(Timeouts, UnitMistakesAreSpotted) {
  EXPECT_EQ(resolve_timeouts({}, {.server_timeout = "1"}).mistake, UnitMistake::too_short);
  EXPECT_EQ(resolve_timeouts({}, {.stainless_timeout = "0"}).mistake, UnitMistake::too_short);
  EXPECT_EQ(resolve_timeouts({}, {.read_timeout = "30000"}).mistake, UnitMistake::too_long);
  EXPECT_EQ(resolve_timeouts({}, {.read_timeout = "1"}).mistake, UnitMistake::none);
}

TEST(Timeouts, AWarningNamesTheSdkItsUnitAndTheFix) {
  EXPECT_THAT(unit_warning(identify_client("google-genai-sdk/1.68 gl-python/3.12"),
                           resolve_timeouts({}, {.server_timeout = "1"}), 1h),
              AllOf(HasSubstr("Python google-genai"), HasSubstr("milliseconds"), HasSubstr("30000")));
  EXPECT_THAT(
      unit_warning(identify_client("AsyncOpenAI/Python 2.29"), resolve_timeouts({}, {.read_timeout = "30000"}), 1h),
      AllOf(HasSubstr("Python openai"), HasSubstr("in seconds"), EndsWith("timeout=30")));
  EXPECT_THAT(unit_warning({}, resolve_timeouts({.total = 5min}, {.read_timeout = "900"}), 5min),
              EndsWith("raise timeouts.total"));
}

TEST(Timeouts, UpstreamGetsTheTimeLeftButNeverWhatGeminiRejects) {
  const CallTimeouts timeouts = resolve_timeouts({}, {.server_timeout = "60"});
  EXPECT_EQ(upstream_timeout(server_timeout_header, "60", timeouts, 1ms), std::nullopt);
  EXPECT_EQ(upstream_timeout(server_timeout_header, "60", timeouts, 20s), 40);
  EXPECT_EQ(upstream_timeout(server_timeout_header, "60", timeouts, 58s), 10);
  EXPECT_EQ(upstream_timeout(server_timeout_header, "1", timeouts, 0s), 600);
}

}  // namespace
}  // namespace backstop::test
