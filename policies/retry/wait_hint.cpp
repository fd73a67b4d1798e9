#include "policies/retry/wait_hint.hpp"

#include <algorithm>
#include <ctime>

namespace backstop {
namespace {

std::optional<std::chrono::sys_seconds> parse_http_date(std::string_view text) {
  const std::string date(text);
  for (const char* format :
       {"%a, %d %b %Y %H:%M:%S GMT", "%a, %d %b %Y %H:%M:%S %z", "%A, %d-%b-%y %H:%M:%S GMT", "%a %b %d %H:%M:%S %Y"}) {
    std::tm parts{};
    const char* end = strptime(date.c_str(), format, &parts);
    if (end == nullptr || *end != '\0') continue;
    const auto offset = parts.tm_gmtoff;
    return std::chrono::sys_seconds{std::chrono::seconds{timegm(&parts) - offset}};
  }
  return std::nullopt;
}

std::optional<Duration> time_until(const HintHeaders& headers, WallTime now) {
  const auto until = parse_http_date(headers.retry_after);
  if (!until) return std::nullopt;
  // In floating point, since a date centuries away overflows a count of nanoseconds.
  using Seconds = std::chrono::duration<double>;
  const auto sent = parse_http_date(headers.date);
  const Seconds from = sent ? Seconds{sent->time_since_epoch()} : Seconds{now.time_since_epoch()};
  return scaled(1s, std::max(0.0, (Seconds{until->time_since_epoch()} - from).count()));
}

}  // namespace

std::optional<Duration> header_hint(const HintHeaders& headers, WallTime now) {
  for (const auto hint :
       {parse_count(headers.retry_after_ms, 1ms), parse_count(headers.retry_after, 1s), time_until(headers, now)}) {
    if (hint > 0s) return hint;
  }
  return std::nullopt;
}

}  // namespace backstop
