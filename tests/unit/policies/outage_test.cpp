#include "policies/gate/outage.hpp"

#include "tests/unit/checks.hpp"

namespace backstop::test {
namespace {

constexpr TimePoint morning{9h};

/// Sends an attempt for each letter, of a call of its own, and then reports them in turn: `.` succeeds, `x` fails,
/// `?` says nothing and `_` is still out.
Outage outage_after(std::string_view results) {
  Outage outage;
  for (std::size_t i = 0; i < results.size(); ++i) outage.note_send(morning);
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Health health = results[i] == '.' ? Health::good : results[i] == 'x' ? Health::broken : Health::unknown;
    if (results[i] != '_') outage.note_result(i + 1, i, health, morning);
  }
  return outage;
}

bool is_down_after(std::string_view results) { return outage_after(results).since(morning).has_value(); }

TEST(OutageSigns, TwoFailedCallsAreEnoughOfAVendorThatNeverFails) {
  EXPECT_FALSE(is_down_after("....x"));
  EXPECT_TRUE(is_down_after("....xx"));
  EXPECT_TRUE(is_down_after("....x??x"));
  EXPECT_FALSE(is_down_after("....????"));
}

TEST(OutageSigns, AVendorThatFailsNowAndThenNeedsALongerRun) {
  EXPECT_FALSE(is_down_after(".x..xxxxx"));
  EXPECT_TRUE(is_down_after(".x..xxxxxx"));
}

TEST(OutageSigns, AttemptsStillOutCountForTheVendorUnlessTheyAreTheNewest) {
  EXPECT_FALSE(is_down_after(".__x__x"));
  EXPECT_TRUE(is_down_after(".xx________"));
}

TEST(OutageSigns, SlowAnswersFromBeforeItDoNotMakeItsFailuresLookUsual) {
  Outage outage = outage_after("__xx");
  outage.note_result(1, 1, Health::good, morning);
  EXPECT_FALSE(outage.since(morning));
  outage.note_result(2, 2, Health::good, morning);
  EXPECT_TRUE(outage.since(morning));
}

TEST(OutageSigns, OneCallIsNeverEnough) {
  Outage outage;
  for (int i = 0; i < 40; ++i) outage.note_result(outage.note_send(morning), 7, Health::broken, morning);
  EXPECT_FALSE(outage.since(morning));
}

TEST(OutageSigns, OnlyAnAttemptSentDuringItEndsIt) {
  Outage outage = outage_after("xx_");
  outage.note_result(3, 3, Health::good, morning);
  EXPECT_TRUE(outage.since(morning));
  outage.note_result(outage.note_send(morning), 4, Health::good, morning);
  EXPECT_FALSE(outage.since(morning));
}

TEST(OutageSigns, ItIsForgottenAfterHalfAMinuteWithNoAttempt) {
  Outage outage = outage_after("xx");
  EXPECT_TRUE(outage.since(morning + 29s));
  outage.note_result(outage.note_send(morning + 30s), 9, Health::broken, morning + 30s);
  EXPECT_FALSE(outage.since(morning + 30s));
}

}  // namespace
}  // namespace backstop::test
