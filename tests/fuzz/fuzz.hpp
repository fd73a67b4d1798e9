#pragma once

#include <cstdint>
#include <cstdlib>
#include <string_view>

namespace backstop::test {

/// Each target defines this.
void fuzz(std::string_view input);

inline void require(bool holds) {
  if (!holds) std::abort();
}

/// Takes a piece size, from 1 to 16, off the front of the input.
inline std::size_t take_piece_size(std::string_view& input) {
  if (input.empty()) return 1;
  const std::size_t size = static_cast<unsigned char>(input.front()) % 16 + 1;
  input.remove_prefix(1);
  return size;
}

}  // namespace backstop::test

// NOLINTNEXTLINE(misc-definitions-in-headers): each target is one file
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  backstop::test::fuzz({data, size});
  return 0;
}
