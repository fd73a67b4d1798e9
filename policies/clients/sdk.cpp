#include "policies/clients/sdk.hpp"

#include <fmt/core.h>

#include <array>

#include "policies/text/strings.hpp"

namespace backstop {
namespace {

struct KnownSdk {
  std::string_view product;
  std::string_view language;
  Sdk sdk;
};

constexpr std::array<KnownSdk, 6> known_sdks{{
    {"OpenAI", "/Python", {.name = "Python openai", .times_each_read = true}},
    {"Anthropic", "/Python", {.name = "Python anthropic", .times_each_read = true}},
    {"google-genai-sdk/", "gl-python/", {"Python google-genai", true, true, false}},
    {"OpenAI", "/JS", {"Node openai", true, false, true}},
    {"Anthropic", "/JS", {"Node @anthropic-ai/sdk", true, false, true}},
    {"google-genai-sdk/", "gl-node/", {"Node @google/genai", true, false, true}},
}};

constexpr Duration sdk_default_timeout = 10min;

std::string too_short(const Sdk& sdk, const CallTimeouts& timeouts) {
  const auto seen = fmt::format("the client's timeout is a second or less ({})", timeouts.declared_in);
  if (!sdk.name.empty() && !sdk.counts_milliseconds) {
    return fmt::format("{}: {} takes its timeout in seconds, so for 30 seconds write timeout=30", seen, sdk.name);
  }
  return fmt::format("{}: {} takes its timeout in milliseconds, so for 30 seconds write 30000", seen,
                     sdk.name.empty() ? "this SDK probably" : sdk.name);
}

std::string too_long(const Sdk& sdk, Duration declared, Duration total) {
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

Sdk identify_sdk(std::string_view user_agent) {
  for (const KnownSdk& known : known_sdks) {
    if (contains(user_agent, known.product) && contains(user_agent, known.language)) return known.sdk;
  }
  return {};
}

std::string unit_warning(const Sdk& sdk, const CallTimeouts& timeouts, Duration route_total) {
  return timeouts.mistake == UnitMistake::too_short ? too_short(sdk, timeouts)
                                                    : too_long(sdk, timeouts.declared.value_or(0s), route_total);
}

}  // namespace backstop
