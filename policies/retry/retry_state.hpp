#pragma once

#include <variant>

#include "policies/retry/backoff.hpp"
#include "policies/retry/verdict.hpp"
#include "policies/targets/picker.hpp"

namespace backstop {

/// What a client's earlier sends of a call came to.
struct EarlierSends {
  int attempts = 0;
  std::optional<std::size_t> hung_target;  // that had not answered when the client's timeout fired
  std::optional<Duration> learnt_timeout;  // of a client that hides it
  Duration held{};                         // by its gates
  std::uint64_t call = 0;                  // what the gate knew it by
  bool left_while_held = false;            // its hidden timer ran on through a wait of ours
  int missed_connects = 0;
};

/// Where a call stands when an attempt has failed.
struct Situation {
  TimePoint now;
  TimePoint deadline = never;
  TimePoint sdk_deadline = never;  // when the SDK stops listening

  int attempts_left = 0;
  bool repeatable = true;
  bool upstream_deduplicates = false;  // by its key
  bool is_extra = false;  // a resend that found the allowance used up, and may be a new call with the same bytes
  double draw = 0;        // uniform in [0, 1)
};

struct TryAgain {
  Duration wait{};
  WaitReason reason = WaitReason::backoff;
  bool wait_uses_attempt = false;
  Destination destination;
};

struct Stop {
  GaveUp reason = GaveUp::not_retryable;
  bool stops_sdk = true;       // whether to send x-should-retry: false
  bool hides_primary = false;  // the last answer is only a broken fallback's, so the primary's is the one to give
  std::optional<Duration> retry_after;  // the gate's
};

using RetryDecision = std::variant<TryAgain, Stop>;

/// Decides, for one call, whether to try again and when. It asks its picker where.
class RetryState {
 public:
  RetryState(const Policy& policy, Picker picker) : backoff_(policy.retry.backoff), picker_(std::move(picker)) {}

  Picker& picker() { return picker_; }

  /// The picker must have heard the verdict.
  RetryDecision decide(const Verdict& verdict, const Situation& situation);

 private:
  RetryDecision move_on(const Verdict& verdict, const Situation& situation);
  TryAgain plan(const Picker::Standing& standing, const Situation& situation);

  Backoff backoff_;
  Picker picker_;
  int waits_ = 0;
  bool waited_for_probe_ = false;
};

/// The status to answer with once we have told the SDK to stop.
int final_status(const RetryPolicy& policy, int status);

}  // namespace backstop
