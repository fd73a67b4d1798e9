#include "policies/gate/rate_limits.hpp"

#include <cstdint>
#include <stdexcept>

#include "policies/vendors/tables.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

/// As in "6m0s", or a bare number of seconds.
std::optional<Duration> positive_time(std::string_view text) {
  // Nearly every answer has one in one of these two forms.
  const Duration unit = text.ends_with("ms") ? 1ms : 1s;
  const auto number = text.substr(0, text.size() - (text.ends_with("ms") ? 2 : text.ends_with('s') ? 1 : 0));
  auto time = parse_count(number, unit);
  try {
    if (!time && !text.empty()) time = parse_duration(text);
  } catch (const std::invalid_argument&) {
    return std::nullopt;
  }
  return time > 0s ? time : std::nullopt;
}

}  // namespace

RateLimits read_rate_limits(const std::function<std::string_view(std::string_view)>& header) {
  RateLimits limits;
  for (const VendorTables* vendor : all_vendor_tables) {
    for (const LimitHeaders& names : vendor->limit_headers) {
      const auto limit = parse_number<std::uint64_t>(header(names.limit));
      const auto remaining = limit > 0U ? parse_number<std::uint64_t>(header(names.remaining)) : std::nullopt;
      if (!remaining) continue;
      LimitReading& reading = limits.at(names.metered).emplace();
      reading.limit = static_cast<double>(std::max(*limit, *remaining));
      reading.remaining = static_cast<double>(*remaining);
      if (!names.reset.empty()) reading.reset = positive_time(header(names.reset));
      if (!names.period.empty()) reading.period = positive_time(header(names.period)).value_or(reading.period);
    }
  }
  // Beside its parts, Anthropic's total is their sum or one of them, unless a workspace has a tighter limit.
  const auto size_of = [&](Metered metered) { return limits.at(metered) ? limits.at(metered)->limit : 0; };
  const double total = size_of(all_tokens);
  const bool is_a_part = total == size_of(input_tokens) || total == size_of(output_tokens);
  if (limits[input_tokens] && (is_a_part || total >= size_of(input_tokens) + size_of(output_tokens)))
    limits[all_tokens].reset();
  return limits;
}

}  // namespace backstop
