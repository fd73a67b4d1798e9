#include "proxy/core/header_test.hpp"

#include <gtest/gtest.h>

namespace backstop::test {

TEST(HeaderTest, AgreesWithItsTestAmongMoreNamesThanItRemembers) {
  const auto ends_in_seven = [](std::string_view name) { return name.ends_with("7-id"); };
  HeaderTest remembering(ends_in_seven);
  for (int i = 0; i < 20'000; ++i) {
    const std::string name = std::string(i / 2 % 80, 'x') + std::to_string(i / 2) + "-id";
    ASSERT_EQ(remembering(name), ends_in_seven(name)) << name;
  }
}

}  // namespace backstop::test
