#pragma once

#include <gmock/gmock.h>

#include "text/duration.hpp"

/// GoogleTest finds this by argument-dependent lookup.
namespace std::chrono {
inline void PrintTo(const nanoseconds& duration, std::ostream* out) { *out << backstop::format_duration(duration); }
}  // namespace std::chrono

namespace backstop::test {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;

inline auto between(Duration least, Duration most) { return AllOf(::testing::Ge(least), ::testing::Le(most)); }

/// What `action` throws, or nothing.
template <class Action>
std::string complaint_of(Action action) {
  try {
    action();
  } catch (const std::exception& error) {
    return error.what();
  }
  return {};
}

}  // namespace backstop::test
