#include "policies/reasons.hpp"

#include <algorithm>
#include <array>

namespace backstop {
namespace {

struct CauseFacts {
  std::string_view name;
  int status;
};

// These tables are in the order of their enumerations.

constexpr auto causes = std::to_array<CauseFacts>({
    {"dns_failed", 502},         {"connect_failed", 502},  {"handshake_failed", 502}, {"bad_certificate", 502},
    {"proxy_refused", 502},      {"dropped", 502},         {"bad_response", 502},     {"second_generation", 502},
    {"vendor_error", 502},       {"connect_timeout", 502}, {"attempt_timeout", 504},  {"first_token_timeout", 504},
    {"idle_timeout", 504},       {"deadline", 504},        {"deadline", 504},         {"circuit_open", 503},
    {"circuit_open", 503},       {"cooling_down", 429},    {"outage", 503},           {"rate_limited", 429},
    {"target_out", 503},         {"shutting_down", 503},   {"foreign_key", 401},      {"no_credential", 503},
    {"out_of_descriptors", 503}, {"out_of_memory", 503},   {"left_behind", 503},
});

constexpr std::array<std::string_view, 12> give_ups{
    "not_retryable",  "quota_exhausted", "attempts_exhausted", "retry_after_over_cap",
    "not_repeatable", "deadline",        "budget_exhausted",   "circuit_open",
    "cooling_down",   "outage",          "rate_limited",       "spend_limit",
};

constexpr std::array<std::string_view, 13> faults{
    "",      "rate_limit", "overload",  "unavailable",    "timeout",         "server_error", "malformed_call",
    "quota", "auth",       "not_found", "context_length", "content_refusal", "bad_request",
};

constexpr std::array<std::string_view, 5> injected_faults{"rate_limit", "overload", "error", "hang", "cut"};

constexpr std::array<std::string_view, 8> moves{"",     "failure", "silence",       "no_room",
                                                "down", "out",     "no_credential", "unknown_there"};

constexpr std::array<std::string_view, 13> waits{
    "backoff",   "retry_after", "retry_after_cap", "fallback", "cooldown",   "circuit_open", "queue",
    "duplicate", "outage",      "rate_limited",    "memory",   "credential", "spend_limit",
};

}  // namespace

std::string_view name_of(GaveUp reason) { return give_ups.at(static_cast<std::size_t>(reason)); }

std::optional<GaveUp> gave_up_named(std::string_view name) {
  const auto* found = std::ranges::find(give_ups, name);
  return found == give_ups.end() ? std::nullopt : std::optional{static_cast<GaveUp>(found - give_ups.begin())};
}

std::string_view name_of(Cause cause) { return causes.at(static_cast<std::size_t>(cause)).name; }
std::string_view name_of(Fault fault) { return faults.at(static_cast<std::size_t>(fault)); }
std::string_view name_of(InjectedFault fault) { return injected_faults.at(static_cast<std::size_t>(fault)); }

std::string_view name_of(Move move) { return moves.at(static_cast<std::size_t>(move)); }
std::string_view name_of(WaitReason reason) { return waits.at(static_cast<std::size_t>(reason)); }
int status_of(Cause cause) { return causes.at(static_cast<std::size_t>(cause)).status; }

}  // namespace backstop
