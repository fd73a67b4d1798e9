#include "text/byte_size.hpp"

#include <fmt/format.h>

#include <array>
#include <stdexcept>

#include "text/strings.hpp"

namespace backstop {
namespace {

struct SizeUnit {
  std::uint64_t bytes;
  std::string_view names;
};

constexpr std::array size_units{
    SizeUnit{1024 * gib, "TiB,Ti"}, SizeUnit{1'000'000'000'000, "TB"},
    SizeUnit{gib, "GiB,Gi"},        SizeUnit{1'000'000'000, "GB"},
    SizeUnit{mib, "MiB,Mi"},        SizeUnit{1'000'000, "MB"},
    SizeUnit{kib, "KiB,Ki"},        SizeUnit{1000, "kB"},
    SizeUnit{1, "B,byte,bytes"},
};

constexpr double largest_size = 1e15;

}  // namespace

std::uint64_t parse_byte_size(std::string_view text) {
  text = trim(text);
  const auto digits = text.substr(0, text.find_first_not_of("0123456789."));
  const auto name = digits.size() == text.size() ? "B" : trim(text.substr(digits.size()));
  const auto count = parse_number<double>(digits);
  for (const SizeUnit& unit : size_units) {
    if (!count || !lists_token(unit.names, name)) continue;
    return static_cast<std::uint64_t>(std::min(*count * static_cast<double>(unit.bytes), largest_size));
  }
  throw std::invalid_argument(fmt::format(
      "{} is not a size: write a number and one of B, KiB, MiB, GiB, kB, MB or GB, such as 32MiB", in_quotes(text)));
}

std::string format_byte_size(std::uint64_t bytes) {
  const auto* unit = std::ranges::find_if(
      size_units, [&](const SizeUnit& u) { return u.bytes == 1 || (bytes >= u.bytes && bytes % u.bytes == 0); });
  return fmt::format("{}{}", bytes / unit->bytes, before(unit->names, ','));
}

}  // namespace backstop
