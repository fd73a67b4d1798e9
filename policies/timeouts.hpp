#pragma once

#include "policies/policy.hpp"

namespace backstop {

inline constexpr std::string_view read_timeout_header = "x-stainless-read-timeout";
inline constexpr std::string_view stainless_timeout_header = "x-stainless-timeout";
inline constexpr std::string_view server_timeout_header = "x-server-timeout";

/// What a request says about time. An absent header is empty.
struct TimeoutHeaders {
  std::optional<Duration> caller_total;  // Backstop-Timeout
  std::string_view read_timeout;
  std::string_view stainless_timeout;
  std::string_view server_timeout;
};

enum class UnitMistake { none, too_short, too_long };

/// The timeouts in force for one call.
struct CallTimeouts {
  Duration total{};
  Duration attempt{};
  Duration idle{};
  bool total_from_caller = false;
  std::optional<Duration> declared;  // the SDK's own timeout
  std::string_view declared_in;      // the header that carried it
  UnitMistake mistake = UnitMistake::none;

  /// How long the SDK will listen. A too-short value was rounded beyond use, so it bounds nothing.
  std::optional<Duration> sdk_patience() const { return mistake == UnitMistake::too_short ? std::nullopt : declared; }
};

CallTimeouts resolve_timeouts(const TimeoutPolicy& policy, const TimeoutHeaders& headers);

/// For a call that has missed it so many times already.
Duration connect_timeout(const TimeoutPolicy& policy, int misses);

/// The seconds to send upstream in a timeout header that arrived as `value`, or nothing to leave it as it is.
std::optional<long> upstream_timeout(std::string_view header, std::string_view value, const CallTimeouts& timeouts,
                                     Duration elapsed);

/// How long after a call's arrival its client's timeout may fire. Its timer began before we heard of the call.
std::optional<Duration> earliest_timeout(const CallTimeouts& timeouts, std::optional<Duration> learnt_timeout);

/// Whether a client that hung up after `elapsed` did so because its timeout fired, and so may send the call again.
bool has_timed_out(const CallTimeouts& timeouts, std::optional<Duration> learnt_timeout, Duration elapsed);

/// Whether a hang-up and a resend say more of a client's timeout than its headers do.
bool hides_timeout(const CallTimeouts& timeouts);

}  // namespace backstop
