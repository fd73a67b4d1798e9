#include "policies/retry/wait_hint.hpp"

#include "tests/unit/checks.hpp"

namespace backstop::test {
namespace {

constexpr WallTime wall_noon{std::chrono::sys_days{std::chrono::year{2030} / 1 / 1} + 12h};

TEST(WaitHint, MillisecondsBeatSeconds) {
  EXPECT_EQ(header_hint({"250", "9"}, wall_noon), 250ms);
  EXPECT_EQ(header_hint({"junk", "1.5"}, wall_noon), 1500ms);
}

TEST(WaitHint, ADateIsReadInEachHttpFormat) {
  for (const auto* date :
       {"Tue, 01 Jan 2030 12:00:30 GMT", "Tuesday, 01-Jan-30 12:00:30 GMT", "Tue Jan  1 12:00:30 2030"}) {
    EXPECT_EQ(header_hint({"", date}, wall_noon), 30s) << date;
  }
}

TEST(WaitHint, ADateIsMeasuredOnTheVendorsClock) {
  EXPECT_EQ(header_hint({"", "Tue, 01 Jan 2030 11:00:05 GMT", "Tue, 01 Jan 2030 11:00:00 GMT"}, wall_noon), 5s);
}

TEST(WaitHint, JunkZeroAndThePastAreNoHint) {
  for (const auto* value : {"", "0", "-5", "soon", "nan", "inf", "Tue, 01 Jan 2030 11:59:00 GMT"}) {
    EXPECT_EQ(header_hint({"", value}, wall_noon), std::nullopt) << value;
  }
}

TEST(WaitHint, AHugeOneDoesNotOverflow) {
  EXPECT_EQ(header_hint({"", "1e300"}, wall_noon), longest_duration);
  EXPECT_EQ(header_hint({"", "Fri, 31 Dec 9999 23:59:59 GMT"}, wall_noon), longest_duration);
}

}  // namespace
}  // namespace backstop::test
