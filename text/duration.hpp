#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace backstop {

using namespace std::chrono_literals;

using Duration = std::chrono::nanoseconds;
using TimePoint = std::chrono::time_point<std::chrono::steady_clock, Duration>;
using WallTime = std::chrono::time_point<std::chrono::system_clock, Duration>;

inline constexpr TimePoint never = TimePoint::max();

/// Every duration from outside is held to this, so that sums of a few of them cannot overflow.
inline constexpr Duration longest_duration = std::chrono::days{365};

/// Reads "250ms", "1h30m" or "30 seconds". Throws std::invalid_argument with the fault and its fix.
Duration parse_duration(std::string_view text);

/// Reads a bare count of `unit` from a header. Junk and negative counts give nothing.
std::optional<Duration> parse_count(std::string_view text, Duration unit);

/// The shortest text that parse_duration reads back, to the millisecond.
std::string format_duration(Duration duration);

inline double to_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

inline long seconds_rounded_up(Duration duration) { return std::chrono::ceil<std::chrono::seconds>(duration).count(); }

/// `duration` times `factor`, at most longest_duration.
Duration scaled(Duration duration, double factor);

}  // namespace backstop
