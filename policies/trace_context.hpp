#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace backstop {

/// A place in a distributed trace, as W3C's `traceparent` header gives it.
struct TraceContext {
  std::uint64_t trace_high = 0;
  std::uint64_t trace_low = 0;
  std::uint64_t span = 0;
  std::uint8_t flags = 0;

  bool is_sampled() const { return (flags & 1U) != 0; }
  std::string trace_id() const;
  std::string header() const;
};

/// Gives nothing for a header that must be ignored.
std::optional<TraceContext> parse_traceparent(std::string_view header);

}  // namespace backstop
