#include <map>

#include "tests/unit/checks.hpp"
#include "text/byte_size.hpp"

namespace backstop::test {
namespace {

TEST(Durations, AreReadAsPeopleTypeThem) {
  const std::map<std::string_view, Duration> cases{{"250ms", 250ms}, {"1.5s", 1500ms},    {"1h30m", 90min}, {"1d", 24h},
                                                   {" 30 s ", 30s},  {"30 seconds", 30s}, {"5 MIN", 5min},  {"0s", 0s}};
  for (const auto& [text, duration] : cases) EXPECT_EQ(parse_duration(text), duration) << text;
}

TEST(Durations, ABareNumberOffersBothReadings) {
  EXPECT_THAT(complaint_of([] { parse_duration("30"); }), AllOf(HasSubstr("30s"), HasSubstr("30ms")));
}

TEST(Durations, EachFaultIsNamed) {
  const std::map<std::string_view, std::string> cases{{"-1s", "negative"},
                                                      {"1,5s", "comma"},
                                                      {"30m1h", "misorders"},
                                                      {"1h30", "not a duration"},
                                                      {"", "not a duration"},
                                                      {"3 weeks", "not a duration"},
                                                      {"99999999999999999999d", "too long"}};
  for (const auto& each : cases) EXPECT_THAT(complaint_of([&] { parse_duration(each.first); }), HasSubstr(each.second));
}

TEST(Durations, AreShownInTheLargestUnits) {
  EXPECT_EQ(format_duration(90min + 1500ms), "1h30m1.5s");
  EXPECT_EQ(format_duration(999ms), "999ms");
}

TEST(Sizes, TellBinaryFromDecimalUnits) {
  EXPECT_EQ(parse_byte_size("60KiB"), 61440U);
  EXPECT_EQ(parse_byte_size("1.5 mb"), 1'500'000U);
  EXPECT_EQ(parse_byte_size("512"), 512U);
  EXPECT_THAT(complaint_of([] { parse_byte_size("5M"); }), HasSubstr("MiB"));
}

}  // namespace
}  // namespace backstop::test
