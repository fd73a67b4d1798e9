#include "policies/callers/header_roles.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "policies/route.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

// clang-format off
constexpr auto varying_headers = std::to_array<std::string_view>({
    // Of the message, and what is worked out from its body, which a new multipart boundary changes
    "host", "content-type", "content-length", "accept-encoding", "expect", "date", "*-date", "*-date-*",
    "content-md5", "digest", "*-digest", "x-amz-content-sha256", "*idempotency-key", "backstop-*",
    // Of clients
    "*user-agent*", "x-stainless-*", "x-server-timeout", "x-goog-api-client", "amz-sdk-*", "x-codex-turn-*",
    "*retry*", "*attempt*", "*timestamp*", "*nonce*", "*signature*", "*csrf*", "*xsrf*", "dpop", "sec-fetch-*",
    // Of proxies on the way
    "via", "forwarded", "x-forwarded-*", "x-real-ip", "x-envoy-*", "l5d-*", "cf-ray", "x-request-start", "x-amz-cf-id",
    // Of tracers
    "*trace*", "*span", "*span-*", "*spanid*", "*request-id*", "*requestid*", "*correlation*", "*telemetry*", "baggage",
    "x-datadog-*", "newrelic", "x-newrelic-*", "b3", "x-b3-*", "sw8", "sw8-*", "x-instana-*", "request-context",
});
// clang-format on

}  // namespace

bool names_tenant(std::string_view name) {
  std::string stem = to_lower(name);
  if (stem == "sec-fetch-user") return false;  // a browser's word for a click
  if (stem.ends_with("id")) stem.resize(stem.size() - 2);
  if (stem.ends_with('-') || stem.ends_with('_')) stem.pop_back();
  constexpr std::array kinds{"tenant",       "account",      "workspace", "org",
                             "organisation", "organization", "project",   "user"};
  return std::ranges::any_of(kinds, [&](const char* kind) { return stem.ends_with(kind); });
}

bool names_vendor_account(std::string_view name) {
  return mentions(name, {"openai-", "chatgpt-", "anthropic-", "x-goog-"}) && names_tenant(name);
}

bool varies_between_sends(std::string_view name) {
  const std::string lowered = to_lower(name);
  // A proxy that signs people in forwards who they are, beside where they came from.
  if (lowered.starts_with("x-forwarded-") && mentions(lowered, {"user", "email", "group", "role", "cert"}))
    return false;
  return std::ranges::any_of(varying_headers, [&](std::string_view pattern) { return matches_glob(pattern, lowered); });
}

}  // namespace backstop
