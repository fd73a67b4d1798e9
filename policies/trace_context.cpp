#include "policies/trace_context.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <charconv>

namespace backstop {

namespace {

constexpr std::string_view traceparent_shape = "xx-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx-xxxxxxxxxxxxxxxx-xx";

std::uint64_t hex_at(std::string_view text, std::size_t start, std::size_t length) {
  std::uint64_t value = 0;
  std::from_chars(&text[start], &text[start] + length, value, 16);
  return value;
}

}  // namespace

std::string TraceContext::trace_id() const { return fmt::format(FMT_COMPILE("{:016x}{:016x}"), trace_high, trace_low); }

std::string TraceContext::header() const {
  return fmt::format(FMT_COMPILE("00-{:016x}{:016x}-{:016x}-{:02x}"), trace_high, trace_low, span, flags);
}

std::optional<TraceContext> parse_traceparent(std::string_view header) {
  const auto fits = [](char c, char shape) {
    return shape == '-' ? c == '-' : (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f');
  };
  const auto known = header.substr(0, traceparent_shape.size());
  if (!std::ranges::equal(known, traceparent_shape, fits) || header.starts_with("ff")) return std::nullopt;
  // A later version may add fields.
  if (header != known && (header.starts_with("00") || header[known.size()] != '-')) return std::nullopt;
  const TraceContext context{hex_at(header, 3, 16), hex_at(header, 19, 16), hex_at(header, 36, 16),
                             static_cast<std::uint8_t>(hex_at(header, 53, 2) & 3U)};
  return (context.trace_high | context.trace_low) != 0 && context.span != 0 ? std::optional{context} : std::nullopt;
}

}  // namespace backstop
