#pragma once

#include <array>
#include <string>
#include <vector>

#include "proxy/core/headers.hpp"

namespace backstop {

/// A slow test of a header's name, which remembers its results, since calls bring the same few names again and again.
/// It belongs to one thread.
class HeaderTest {
 public:
  explicit HeaderTest(bool (*test)(std::string_view name)) : test_(test) {}

  bool operator()(std::string_view name) {
    std::vector<Result>& alike = results_.at(Headers::tag_of(name));
    for (const Result& known : alike) {
      if (known.name == name) return known.passed;
    }
    const bool passed = test_(name);
    if (alike.size() == most_alike) alike.clear();
    if (name.size() <= longest_name) alike.push_back({std::string(name), passed});
    return passed;
  }

 private:
  static constexpr std::size_t longest_name = 64;
  static constexpr std::size_t most_alike = 4;

  struct Result {
    std::string name;
    bool passed = false;
  };

  bool (*test_)(std::string_view);
  std::array<std::vector<Result>, 256> results_;  // by tag
};

}  // namespace backstop
