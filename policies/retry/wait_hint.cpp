#include "policies/retry/wait_hint.hpp"

#include <algorithm>
#include <ctime>

#include "text/strings.hpp"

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

/// In floating point, since a date centuries away overflows a count of nanoseconds.
using Seconds = std::chrono::duration<double>;

Duration time_between(Seconds from, Seconds until) { return scaled(1s, std::max(0.0, (until - from).count())); }

std::optional<Duration> first_positive(std::initializer_list<std::optional<Duration>> hints) {
  const auto* found = std::ranges::find_if(hints, [](const auto& hint) { return hint > 0s; });
  return found == hints.end() ? std::nullopt : *found;
}

std::optional<Duration> retry_info(const VendorError& error) {
  const auto infos = error.details("RetryInfo");
  const auto delay = infos.empty() ? "" : infos.front()["retryDelay"].text();
  return delay.ends_with('s') ? parse_count(delay.substr(0, delay.size() - 1), 1s) : std::nullopt;
}

std::optional<Duration> until_epoch_time(JsonView time, double units_per_second, WallTime now) {
  const auto count = parse_number<double>(time.label());
  return count ? std::optional{time_between(now.time_since_epoch(), Seconds{*count / units_per_second})} : std::nullopt;
}

/// As in "Try again in 6m0s." or "retry after 20 seconds, or contact us".
std::optional<Duration> wait_in_message(std::string_view message) {
  constexpr std::size_t longest_wait_text = 32;
  for (const std::string_view lead : {"try again in ", "try again after ", "retry in ", "retry after ", "wait "}) {
    const auto at = message.find(lead);
    if (at == std::string_view::npos) continue;
    const auto text = message.substr(at + lead.size(), longest_wait_text);
    for (auto end = text.size(); end > 0; --end) {
      const bool inside_word = end < text.size() && text[end] >= 'a' && text[end] <= 'z';
      try {
        if (!inside_word) return parse_duration(text.substr(0, end));
      } catch (const std::invalid_argument&) {
        continue;  // the longest start of it that reads as a duration is the one
      }
    }
  }
  return std::nullopt;
}

std::optional<Duration> time_until(const HintHeaders& headers, WallTime now) {
  const auto until = parse_http_date(headers.retry_after);
  if (!until) return std::nullopt;
  const auto sent = parse_http_date(headers.date);
  const Seconds from = sent ? Seconds{sent->time_since_epoch()} : Seconds{now.time_since_epoch()};
  return time_between(from, until->time_since_epoch());
}

}  // namespace

std::optional<Duration> header_hint(const HintHeaders& headers, WallTime now) {
  return first_positive(
      {parse_count(headers.retry_after_ms, 1ms), parse_count(headers.retry_after, 1s), time_until(headers, now)});
}

std::optional<Duration> body_hint(const VendorError& error, bool is_rate_limit, WallTime now) {
  if (!is_rate_limit) return first_positive({retry_info(error)});
  const JsonView fields = error.fields;
  return first_positive({retry_info(error), parse_count(fields["resets_in_seconds"].label(), 1s),
                         parse_count(fields["retry_after"].label(), 1s), until_epoch_time(fields["resets_at"], 1, now),
                         parse_count(fields["metadata"]["headers"]["Retry-After"].label(), 1s),
                         until_epoch_time(fields["metadata"]["headers"]["X-RateLimit-Reset"], 1000, now),
                         wait_in_message(error.message)});
}

}  // namespace backstop
