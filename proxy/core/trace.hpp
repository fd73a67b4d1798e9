#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "policies/dialects/usage.hpp"
#include "policies/reasons.hpp"
#include "policies/timeouts.hpp"
#include "policies/trace_context.hpp"

namespace backstop {

/// A call that its upstream has told nothing for this long may be hanging.
inline constexpr Duration suspicious_silence = 30s;

struct AttemptRecord {
  enum class Role { first, retry, hedge, continuation };

  /// What became of it.
  enum class State {
    under_way,
    answered,
    streaming,  // it answered, and the answer goes on for as long as the call does
    failed,
    cancelled,
  };

  Role role = Role::first;
  State state = State::under_way;
  Duration start{};        // from the call's arrival
  Duration length{};       // until its answer was accepted, which for a stream is at its first content
  std::size_t target = 0;  // among its route's
  std::string target_label;
  bool has_named_target = false;
  Move moved = Move::none;
  std::string model;     // where the target replaces the caller's
  std::string_view fix;  // the key that would have spared it its error
  int status = 0;
  Fault fault = Fault::none;
  std::optional<Cause> cause;
  std::optional<InjectedFault> injected;
  std::string error_code;  // the vendor's
  std::string vendor_request_id;
  std::optional<Usage> usage;  // as far as its answer gave it
  std::uint64_t span = 0;
  bool may_be_billed = false;  // it gave no answer that we used, yet the vendor may have worked on it
  bool was_taken = false;      // sent, and not refused

  // Only where spending is bounded or priced.
  std::uint64_t written_bytes = 0;    // of the text in its answer
  std::int64_t estimated_tokens = 0;  // that were charged beyond its usage
  std::optional<double> cost;

  /// The status, the cause's name, "cancelled" or "under_way".
  std::string result() const;
};

struct WaitRecord {
  Duration start{};
  Duration length{};
  WaitReason reason = WaitReason::backoff;
  std::size_t attempts_before = 0;  // times cannot order them, since the clock stands still within a turn
};

/// How a call was answered without an upstream call of its own.
enum class Sharing { none, joined, replayed, rejoined };

/// What a call waits for, when that is none of our own waits.
enum class Stage { request_body, store, response, first_content, rest_of_response, stream, client, tunnel };

std::string_view name_of(Sharing sharing);
std::string_view name_of(Stage stage);
std::string_view name_of(AttemptRecord::Role role);

/// What happened to one call, for the log, the metrics and the status page. It holds no query, credential or body.
struct Trace {
  static constexpr int client_left = 499;
  static constexpr std::size_t longest_stop_reason = 64;

  std::string id;
  std::string route;  // empty when no route matched
  std::string method;
  std::string path;
  std::string model;                 // that the caller asked for
  std::string traceparent;           // as the caller sent it
  std::optional<TraceContext> span;  // the call's own, if it is being traced
  std::uint64_t parent_span = 0;
  WallTime began;
  Duration length{};
  CallTimeouts timeouts;

  std::vector<AttemptRecord> attempts;
  std::vector<WaitRecord> waits;
  std::optional<Duration> first_content;
  // How long we waited for the client, and only for it.
  Duration upload_start{};
  Duration upload{};
  Duration reading{};
  Stage stage = Stage::request_body;
  Duration stage_start{};
  std::optional<WaitRecord> wait;  // that is under way

  int status = client_left;
  std::optional<std::size_t> answering_attempt;
  bool was_hanging = false;  // its last attempt, when its client left
  bool left_early = false;   // the client, in the middle of a stream
  std::optional<GaveUp> gave_up;
  std::optional<Cause> cut;
  Fault cut_means = Fault::none;  // where the vendor's error cut it
  std::string error;              // our own words on a failure of ours
  std::string_view own_error;     // its code
  std::string key_id;
  std::string stop_reason;
  Sharing sharing = Sharing::none;
  std::optional<Usage> saved;  // what the answer that it shared had cost
  std::string unit_warning;
  std::string store_warning;
  bool rescued = false;
  bool is_resend = false;  // of a call that we remembered

  bool failed() const { return gave_up || cut; }
  bool was_abandoned() const { return left_early || status == client_left; }
  bool is_out_of_bounds() const { return gave_up == GaveUp::spend_limit && status == 402; }
  /// A failure, a retry or a client that left, which is more than waiting its turn.
  bool went_wrong() const;
  bool met_trouble() const { return went_wrong() || wait || !waits.empty(); }
  std::string injected_faults() const;
  bool has_failed(const AttemptRecord& attempt) const;
  /// So far, and for a stream, to its end.
  Duration length_of(const AttemptRecord& attempt) const;
  const std::string& model_of(const AttemptRecord& attempt) const {
    return attempt.model.empty() ? model : attempt.model;
  }

  /// The attempt whose answer the client got, or else the last. Null if there was none.
  const AttemptRecord* decisive_attempt() const;

  /// The tokens that the vendor reported, in all attempts.
  std::optional<Usage> usage() const { return sum_usage(false); }

  /// The part of those in attempts that failed or lost a race.
  std::optional<Usage> wasted() const { return sum_usage(true); }
  std::optional<Usage> sum_usage(bool only_wasted) const;
  /// Of the attempts that have a price.
  std::optional<double> cost() const;
  std::int64_t estimated_tokens() const;
  bool is_wasted(const AttemptRecord& attempt) const {
    return has_failed(attempt) || attempt.state == AttemptRecord::State::cancelled;
  }

  /// The name of its wait, or else of its stage.
  std::string_view waits_for() const { return wait ? name_of(wait->reason) : name_of(stage); }

  /// Shows the attempts and the waits, as they began.
  template <class OnAttempt, class OnWait>
  void in_order(OnAttempt on_attempt, OnWait on_wait) const {
    auto next = waits.begin();
    for (std::size_t i = 0; i < attempts.size(); ++i) {
      for (; next != waits.end() && next->attempts_before <= i; ++next) on_wait(*next);
      on_attempt(attempts[i]);
    }
    std::for_each(next, waits.end(), on_wait);
  }
};

}  // namespace backstop
