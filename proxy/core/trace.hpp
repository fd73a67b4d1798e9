#pragma once

#include <string>
#include <vector>

#include "policies/dialects/usage.hpp"
#include "policies/reasons.hpp"
#include "policies/timeouts.hpp"

namespace backstop {

struct AttemptRecord {
  enum class Role { first, retry, hedge, continuation };

  Role role = Role::first;
  Duration start{};  // from the call's arrival
  Duration length{};
  std::size_t upstream = 0;  // 0 is the primary
  int status = 0;
  Fault fault = Fault::none;
  std::optional<Cause> cause;
  std::optional<Usage> usage;  // as far as its answer gave it
  bool may_have_acted = false;
  bool may_be_billed = false;  // it gave no answer that we used, yet the vendor may have worked on it

  bool was_cancelled() const { return status == 0 && !cause; }
  /// The status, the cause's name, or "cancelled".
  std::string result() const;
};

struct WaitRecord {
  Duration start{};
  Duration length{};
  WaitReason reason = WaitReason::backoff;
};

/// How a call was answered without an upstream call of its own.
enum class Sharing { none, joined, replayed, rejoined };

std::string_view name_of(Sharing sharing);
std::string_view name_of(AttemptRecord::Role role);

/// What happened to one call, for the log, the metrics and the status page. It holds no query, credential or body.
struct Trace {
  static constexpr int client_left = 499;
  static constexpr std::size_t longest_stop_reason = 64;

  std::string id;
  std::string route;  // empty when no route matched
  std::string method;
  std::string path;
  std::string traceparent;
  WallTime began;
  Duration length{};
  CallTimeouts timeouts;

  std::vector<AttemptRecord> attempts;
  std::vector<WaitRecord> waits;
  std::optional<Duration> first_content;

  int status = client_left;
  std::optional<GaveUp> gave_up;
  std::optional<Cause> cut;
  Fault cut_means = Fault::none;  // where the vendor's error cut it
  std::string error;              // our own words on a failure of ours
  std::string_view own_error;     // its code
  std::string key_id;
  std::string stop_reason;
  Sharing sharing = Sharing::none;
  std::string unit_warning;
  std::string store_warning;
  bool rescued = false;
  bool is_resend = false;  // of a call that we remembered
};

class Observer {
 public:
  virtual ~Observer() = default;
  virtual void call_began() = 0;
  virtual void call_ended(Trace trace) = 0;
};

}  // namespace backstop
