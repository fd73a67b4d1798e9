// A duration or a size is refused with a one-line message, or is read back as it is shown.
#include <stdexcept>

#include "tests/fuzz/fuzz.hpp"
#include "text/byte_size.hpp"
#include "text/duration.hpp"
#include "text/strings.hpp"

namespace backstop::test {

void fuzz(std::string_view input) {
  try {
    const Duration duration = parse_duration(input);
    require(duration >= 0s && duration < longest_duration && !parse_number<double>(trim(input)));
    if (duration < longest_duration - 1ms) {
      require(std::chrono::abs(parse_duration(format_duration(duration)) - duration) <= 500us);
    }
  } catch (const std::invalid_argument& error) {
    require(!contains(error.what(), "\n"));
  }
  try {
    const std::uint64_t size = parse_byte_size(input);
    require(parse_byte_size(format_byte_size(size)) == size);
  } catch (const std::invalid_argument& error) {
    require(!contains(error.what(), "\n"));
  }
}

}  // namespace backstop::test
