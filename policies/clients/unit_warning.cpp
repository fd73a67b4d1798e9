#include "policies/clients/unit_warning.hpp"

#include <fmt/format.h>

namespace backstop {
namespace {

constexpr Duration sdk_default_timeout = 10min;

std::string too_short(const KnownClient& sdk, const CallTimeouts& timeouts) {
  const auto seen = fmt::format("the client's timeout is a second or less ({})", timeouts.declared_in);
  if (!sdk.name.empty() && !sdk.counts_milliseconds) {
    return fmt::format("{}: {} takes its timeout in seconds, so for 30 seconds write timeout=30", seen, sdk.name);
  }
  return fmt::format("{}: {} takes its timeout in milliseconds, so for 30 seconds write 30000", seen,
                     sdk.name.empty() ? "this SDK probably" : sdk.name);
}

std::string too_long(const KnownClient& sdk, Duration declared, Duration total) {
  const auto seen = fmt::format("the client's timeout of {} is above the route's total of {}, which holds",
                                format_duration(declared), format_duration(total));
  const auto name = sdk.name.empty() ? "this SDK probably" : sdk.name;
  if (declared == sdk_default_timeout) return fmt::format("{}: lower the SDK's default timeout to match", seen);
  if (sdk.counts_milliseconds) {
    return fmt::format("{}: {} takes its timeout in milliseconds; lower it, or raise timeouts.total", seen, name);
  }
  if (declared < 1000s) {
    return fmt::format("{}: {} takes its timeout in seconds, not milliseconds; lower it, or raise timeouts.total", seen,
                       name);
  }
  return fmt::format("{}: {} takes its timeout in seconds; if {:g} meant milliseconds, write timeout={:g}", seen, name,
                     to_seconds(declared), to_seconds(declared) / 1000);
}

}  // namespace

std::string unit_warning(const KnownClient& sdk, const CallTimeouts& timeouts, Duration route_total) {
  return timeouts.mistake == UnitMistake::too_short ? too_short(sdk, timeouts)
                                                    : too_long(sdk, timeouts.declared.value_or(0s), route_total);
}

}  // namespace backstop
