#pragma once

#include <bitset>
#include <optional>
#include <string>
#include <vector>

#include "policies/reasons.hpp"
#include "policies/spend/bound.hpp"
#include "text/duration.hpp"

namespace backstop {

enum class OnTooShort { rescue, warn };
enum class Jitter { full, equal, decorrelated, none };
enum class OverCap { give_up, clamp, backoff };
enum class Delivery { live, whole };
enum class OnMismatch { reject, separate };
enum class KeyScope { credentials, route };
enum class ErrorFormat { vendor, tool_result };
enum class BreakerMode { automatic, on, off };
enum class Priority { normal, high };

inline constexpr Duration default_timeout = 10min;
inline constexpr Duration default_patience = 3min;

struct TimeoutPolicy {
  std::optional<Duration> connect;  // unset: it grows with each miss
  std::optional<Duration> attempt;  // unset: default_timeout, or the SDK's timeout if that is longer
  std::optional<Duration> first_token;
  std::optional<Duration> idle;  // unset: as for attempt
  Duration total = 1h;
  OnTooShort on_too_short = OnTooShort::rescue;
  std::optional<Duration> rejoin = 10s;
  std::optional<Duration> client;  // stands in for a timeout that the client does not declare
};

using StatusSet = std::bitset<600>;

/// What "5xx" stands for: all but the two that say a request can never work.
inline StatusSet server_errors() { return (StatusSet{}.set() << 500).reset(501).reset(505); }

struct BackoffPolicy {
  Duration base = 1s;
  double multiplier = 2;
  Duration max = 30s;
  Jitter jitter = Jitter::full;
};

struct BudgetPolicy {
  bool enabled = true;
  double ratio = 0.2;
  double min_per_second = 10;
};

struct RetryPolicy {
  int max_attempts = 5;
  StatusSet statuses = server_errors().set(408).set(429);
  BackoffPolicy backoff;
  Duration hint_cap = 60s;
  OverCap over_cap = OverCap::give_up;
  BudgetPolicy budget;
  std::optional<Duration> resends = 2min;
  std::optional<int> final_status;
};

/// One of the policy's `errors`. Each field that is given must match.
struct ErrorRule {
  enum class Then { retry, fall_back, stop };

  std::optional<int> status;
  std::string code;
  std::string contains;
  Then then = Then::retry;
};

struct FailoverPolicy {
  int after = 1;
  std::vector<Fault> when{Fault::quota};
};

struct IdempotencyPolicy {
  Duration ttl = 24h;
  bool require_key = false;
  OnMismatch on_mismatch = OnMismatch::reject;
  bool upstream_honors_keys = false;
  KeyScope scope = KeyScope::credentials;
  std::string name_space;
  std::vector<std::string> ignore_headers;
};

struct PacingPolicy {
  std::optional<bool> enabled;  // unset: as `cooldown`
  std::optional<int> requests_per_minute;
  std::optional<int> tokens_per_minute;
};

struct BreakerPolicy {
  BreakerMode mode = BreakerMode::automatic;
  double failure_ratio = 0.9;
  int min_calls = 20;
  Duration window = 30s;
  Duration open_for = 10s;
};

struct HedgePolicy {
  bool enabled = false;
  Duration after = 2s;
};

struct PauseTurnPolicy {
  bool enabled = false;
  int max_continuations = 5;
};

struct FaultsPolicy {
  bool enabled = false;
  double rate = 0.2;
  std::vector<InjectedFault> kinds{InjectedFault::rate_limit, InjectedFault::overload, InjectedFault::error,
                                   InjectedFault::hang, InjectedFault::cut};

  bool injects() const { return enabled && rate > 0 && !kinds.empty(); }
};

/// Everything that `defaults`, a route or a rule can set.
struct Policy {
  TimeoutPolicy timeouts;
  RetryPolicy retry;
  std::vector<ErrorRule> errors;
  FailoverPolicy failover;
  Delivery delivery = Delivery::live;
  IdempotencyPolicy idempotency;
  std::optional<Duration> patience;  // unset: default_patience, and a generic route parks nothing
  PacingPolicy pacing;
  Priority priority = Priority::normal;
  bool cooldown = true;
  BreakerPolicy breaker;
  std::optional<int> max_in_flight;
  HedgePolicy hedge;
  PauseTurnPolicy pause_turn;
  FaultsPolicy faults;
  SpendPolicy spend;
  std::optional<bool> repeatable;  // unset: the method and the dialect decide
  ErrorFormat error_format = ErrorFormat::vendor;
};

inline Duration patience_of(const Policy& policy) { return policy.patience.value_or(default_patience); }
inline bool paces(const Policy& policy) { return policy.pacing.enabled.value_or(policy.cooldown); }

}  // namespace backstop
