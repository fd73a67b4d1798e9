#include "policies/timeouts.hpp"

#include <algorithm>

namespace backstop {
namespace {

constexpr Duration least_gemini_timeout = 10s;

/// Google's SDKs round up to whole seconds and the Node SDKs round down, so these hide a few milliseconds.
bool is_too_short(std::string_view header, Duration value) {
  return value <= (header == server_timeout_header ? 1s : 0s);
}

}  // namespace

CallTimeouts resolve_timeouts(const TimeoutPolicy& policy, const TimeoutHeaders& headers) {
  CallTimeouts timeouts;
  timeouts.total = std::min(policy.total, headers.caller_total.value_or(policy.total));
  timeouts.total_from_caller = timeouts.total < policy.total;

  for (const auto& [header, value] : {std::pair{read_timeout_header, headers.read_timeout},
                                      std::pair{stainless_timeout_header, headers.stainless_timeout},
                                      std::pair{server_timeout_header, headers.server_timeout}}) {
    timeouts.declared = value.empty() ? std::nullopt : parse_count(value, 1s);
    if (!timeouts.declared) continue;
    timeouts.declared_in = header;
    if (*timeouts.declared > policy.total) timeouts.mistake = UnitMistake::too_long;
    if (is_too_short(header, *timeouts.declared)) timeouts.mistake = UnitMistake::too_short;
    break;
  }

  if (!timeouts.declared && policy.client) {
    timeouts.declared = policy.client;
    timeouts.declared_in = "timeouts.client";
  }

  const Duration unless_set = std::max(default_timeout, timeouts.declared.value_or(0s));
  timeouts.attempt = std::min(policy.attempt.value_or(unless_set), timeouts.total);
  timeouts.idle = std::min(policy.idle.value_or(unless_set), timeouts.total);
  return timeouts;
}

Duration connect_timeout(const TimeoutPolicy& policy, int misses) {
  return policy.connect.value_or(5s * (1 << std::min(misses, 2)));
}

std::optional<long> upstream_timeout(std::string_view header, std::string_view value, const CallTimeouts& timeouts,
                                     Duration elapsed) {
  const auto declared = parse_count(value, 1s);
  if (!declared) return std::nullopt;
  const Duration least = header == server_timeout_header ? least_gemini_timeout : 1s;
  if (is_too_short(header, *declared)) {
    return seconds_rounded_up(std::max(least, std::min(timeouts.attempt, timeouts.total - elapsed)));
  }
  const long left = seconds_rounded_up(std::max(least, std::min(*declared, timeouts.total) - elapsed));
  const bool rejected_as_it_is = header == server_timeout_header && *declared < least;
  return rejected_as_it_is || std::chrono::seconds{left} < *declared ? std::optional{left} : std::nullopt;
}

bool hides_timeout(const CallTimeouts& timeouts) {
  return !timeouts.declared || timeouts.declared_in == server_timeout_header;  // which is rounded up
}

std::optional<Duration> earliest_timeout(const CallTimeouts& timeouts, std::optional<Duration> learnt_timeout) {
  // A too-short one of Google's is rescued, so it tells nothing.
  const bool is_rescued = timeouts.mistake == UnitMistake::too_short && timeouts.declared_in == server_timeout_header;
  const auto timeout = learnt_timeout || is_rescued ? learnt_timeout : timeouts.declared;
  return timeout ? std::optional{scaled(*timeout, 0.9)} : std::nullopt;
}

bool has_timed_out(const CallTimeouts& timeouts, std::optional<Duration> learnt_timeout, Duration elapsed) {
  return elapsed >= earliest_timeout(timeouts, learnt_timeout).value_or(Duration::max());
}

}  // namespace backstop
