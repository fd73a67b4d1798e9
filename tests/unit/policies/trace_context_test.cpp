#include "policies/trace_context.hpp"

#include "tests/unit/checks.hpp"

namespace backstop::test {
namespace {

TEST(Traceparent, IsReadAsTheStandardSays) {
  const std::string ids = "-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-";
  EXPECT_EQ(parse_traceparent("00" + ids + "01").value().header(), "00" + ids + "01");
  EXPECT_EQ(parse_traceparent("cc" + ids + "09-more").value().header(), "00" + ids + "01");
  EXPECT_FALSE(parse_traceparent("00" + ids + "02").value().is_sampled());
  for (const std::string& bad :
       {std::string(), "ff" + ids + "01", "00" + ids + "1", "00" + ids + "01-more", "00" + ids + "0A",
        "00-" + std::string(32, '0') + "-b7ad6b7169203331-01", "00" + ids.substr(0, 34) + std::string(16, '0') + "-01"})
    EXPECT_FALSE(parse_traceparent(bad)) << bad;
}

}  // namespace
}  // namespace backstop::test
