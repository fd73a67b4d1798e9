#include "policies/bounded_table.hpp"
#include "policies/gate/breaker.hpp"
#include "policies/gate/budget.hpp"
#include "policies/gate/cooldown.hpp"
#include "tests/unit/checks.hpp"

namespace backstop::test {
namespace {

using enum Breaker::Entry;
using enum Breaker::Result;

constexpr TimePoint epoch{1h};
constexpr BreakerPolicy default_breaker;

Breaker after_calls(int healthy_calls, int failures) {
  Breaker breaker;
  for (int i = 0; i < healthy_calls + failures; ++i)
    breaker.record(default_breaker, epoch, pass, i < healthy_calls ? healthy : failed);
  return breaker;
}

TEST(Breaker, OpensOnlyWithEnoughCallsAndEnoughFailures) {
  EXPECT_FALSE(after_calls(0, 19).is_open());
  EXPECT_FALSE(after_calls(3, 17).is_open());
  EXPECT_TRUE(after_calls(2, 18).is_open());
}

TEST(Breaker, ForgetsFailuresOutsideItsWindow) {
  Breaker breaker = after_calls(0, 19);
  breaker.record(default_breaker, epoch + 31s, pass, failed);
  EXPECT_FALSE(breaker.is_open());
}

TEST(Breaker, LetsOneProbeThroughAndClosesOnAGoodOne) {
  Breaker breaker = after_calls(0, 20);
  EXPECT_EQ(breaker.admit(default_breaker, epoch + 9s), wait_for_next_probe);
  EXPECT_EQ(breaker.admit(default_breaker, epoch + 10s), probe);
  EXPECT_EQ(breaker.admit(default_breaker, epoch + 10s), wait_for_this_probe);
  breaker.record(default_breaker, epoch + 11s, probe, failed);
  EXPECT_EQ(breaker.admit(default_breaker, epoch + 20s), wait_for_next_probe);
  EXPECT_EQ(breaker.admit(default_breaker, epoch + 21s), probe);
  breaker.record(default_breaker, epoch + 22s, probe, healthy);
  EXPECT_EQ(breaker.admit(default_breaker, epoch + 22s), pass);
}

TEST(Breaker, AHungOrCancelledProbeDoesNotKeepItOpen) {
  Breaker breaker = after_calls(0, 20);
  breaker.admit(default_breaker, epoch + 10s);
  EXPECT_EQ(breaker.admit(default_breaker, epoch + 20s), probe);
  breaker.record(default_breaker, epoch + 21s, probe, cancelled);
  EXPECT_EQ(breaker.admit(default_breaker, epoch + 21s), probe);
}

TEST(Breaker, ACrowdOfHeldCallsSpreadsOverTheTimeBetweenProbes) {
  Breaker breaker = after_calls(0, 20);
  EXPECT_EQ(breaker.hold(default_breaker, epoch).spread, 1s);
  for (int i = 0; i < 500; ++i) breaker.hold(default_breaker, epoch);
  EXPECT_EQ(breaker.hold(default_breaker, epoch).spread, 10s);
}

TEST(Budget, AllowsTheRatioOfCallsPlusTheFloor) {
  RetryBudget budget;
  for (int i = 0; i < 1000; ++i) budget.count_call(epoch);
  int retries = 0;
  while (budget.try_spend({}, epoch)) ++retries;
  EXPECT_EQ(retries, 300);
  EXPECT_TRUE(budget.try_spend({}, epoch + 11s));
}

TEST(Budget, ARefundedRetryCanBeSpentAgain) {
  RetryBudget budget;
  const BudgetPolicy one{true, 0, 0.1};
  EXPECT_TRUE(budget.try_spend(one, epoch));
  EXPECT_FALSE(budget.try_spend(one, epoch));
  budget.refund(epoch);
  EXPECT_TRUE(budget.try_spend(one, epoch));
}

TEST(Cooldown, AShorterHintDoesNotCutIt) {
  Cooldown cooldown;
  cooldown.pause(10s, epoch);
  cooldown.pause(1s, epoch + 1s);
  EXPECT_EQ(cooldown.hint_left(epoch + 4s), 6s);
  EXPECT_FALSE(cooldown.is_holding(epoch + 10s));
}

/// After 16 first attempts, of which one in `every` was refused.
Refusals with_refusals(int every) {
  Refusals refusals;
  for (int i = 1; i <= 16; ++i) refusals.note_answer({}, i % every == 0, epoch);
  return refusals;
}

TEST(Refusals, MostSucceedUntilThoseThatAreExcusedAreRefused) {
  Refusals refusals = with_refusals(20);
  EXPECT_TRUE(refusals.most_succeed(epoch));
  for (int i = 0; i < 3; ++i) refusals.note_answer({.exit = CooldownExit::excused}, true, epoch);
  EXPECT_FALSE(refusals.most_succeed(epoch));
}

TEST(Refusals, ShowALimitOnlyWhereManyButNotAllAreRefused) {
  for (const auto& [every, shows] : {std::pair{2, true}, std::pair{10, false}, std::pair{1, false}})
    EXPECT_EQ(with_refusals(every).show_a_limit(epoch), shows) << every;
}

TEST(BoundedTable, ForgetsTheLeastRecentlyUsed) {
  BoundedTable<int> table(2);
  table[1] = 10;
  table[2] = 20;
  table.find(1);
  table[3] = 30;
  EXPECT_EQ(table.find(2), nullptr);
  EXPECT_EQ(table[1], 10);
  EXPECT_EQ(table.size(), 2U);
}

}  // namespace
}  // namespace backstop::test
