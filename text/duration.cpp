#include "text/duration.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <stdexcept>

#include "text/strings.hpp"

namespace backstop {
namespace {

struct Unit {
  Duration length;
  std::string_view names;
};

constexpr std::array units{
    Unit{24h, "d,day,days"},
    Unit{1h, "h,hr,hrs,hour,hours"},
    Unit{1min, "m,min,mins,minute,minutes"},
    Unit{1s, "s,sec,secs,second,seconds"},
    Unit{1ms, "ms,msec,msecs,milli,millis,millisecond,milliseconds"},
};

constexpr std::string_view numerals = "0123456789.";

/// Removes and returns the text before `end`.
std::string_view take(std::string_view& text, std::size_t end) {
  const auto part = text.substr(0, end);
  text.remove_prefix(part.size());
  return trim(part);
}

}  // namespace

Duration scaled(Duration duration, double factor) {
  const double count = static_cast<double>(duration.count()) * factor;
  return count < static_cast<double>(longest_duration.count()) ? Duration{std::llround(count)} : longest_duration;
}

std::optional<Duration> parse_count(std::string_view text, Duration unit) {
  if (const auto whole = parse_number<std::uint16_t>(text); whole && unit <= 1min) return *whole * unit;
  const auto count = parse_number<double>(trim(text));
  if (!count || !std::isfinite(*count) || *count < 0) return std::nullopt;
  return scaled(unit, *count);
}

Duration parse_duration(std::string_view text) {
  text = trim(text);
  const auto fault = [shown = in_quotes(text)](std::string_view what) {
    return std::invalid_argument(fmt::format("{} {}", shown, what));
  };
  if (text.starts_with('-')) throw fault("is negative: write a duration such as 30s");
  if (parse_count(text, 1s)) {
    throw fault(fmt::format("has no unit: write {0}s for seconds or {0}ms for milliseconds", printable(text, 40)));
  }
  if (contains(text, ",")) throw fault("has a comma: write one number with a point, such as 1.5s or 1500ms");

  Duration sum{};
  Duration previous_unit = Duration::max();
  do {
    const auto count = take(text, text.find_first_not_of(numerals));
    const auto name = take(text, text.find_first_of(numerals));
    const auto* unit = std::ranges::find_if(units, [&](const Unit& u) { return lists_token(u.names, name); });
    const auto part = unit == units.end() ? std::nullopt : parse_count(count, unit->length);
    if (!part) throw fault("is not a duration: write a number and one of ms, s, m, h or d, such as 30s or 1h30m");
    if (unit->length >= previous_unit)
      throw fault("repeats or misorders its units: write the largest first, as in 1h30m");
    previous_unit = unit->length;
    sum += *part;
  } while (!text.empty());
  if (sum >= longest_duration) throw fault("is too long: write less than 365d");
  return sum;
}

std::string format_duration(Duration duration) {
  Duration left = std::chrono::round<std::chrono::milliseconds>(duration);
  if (left == 0s) return "0s";
  if (left < 1s) return fmt::format("{}ms", left / 1ms);
  std::string text;
  for (const Unit& unit : std::span(units).first<3>()) {
    if (left >= unit.length) text.append(std::to_string(left / unit.length)) += unit.names.front();
    left %= unit.length;
  }
  return left == 0s ? text : fmt::format("{}{:g}s", text, to_seconds(left));
}

}  // namespace backstop
