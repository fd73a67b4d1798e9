#pragma once

#include <cstdint>
#include <string>

namespace backstop {

/// Where some bytes lie in a document.
struct TextPlace {
  std::uint64_t offset = 0;
  std::uint64_t length = 0;

  std::uint64_t end() const { return offset + length; }
};

/// What is to stand in their place.
struct TextEdit {
  TextPlace place;
  std::string text;
};

}  // namespace backstop
