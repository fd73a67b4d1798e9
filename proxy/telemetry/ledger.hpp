#pragma once

#include <map>
#include <string>

#include "policies/gate/sliding_count.hpp"
#include "proxy/core/trace.hpp"

namespace backstop {

/// What some finished calls add up to.
struct Totals {
  long calls = 0;
  long failures = 0;
  long abandoned = 0;  // by their client
  long attempts = 0;
  long failed_attempts = 0;
  long retries = 0;
  long replays = 0;  // calls that shared another's answer
  Duration waited{};
  Usage tokens;
  Usage wasted;  // a part of those
  Usage saved;
  std::int64_t estimated_tokens = 0;  // that were charged, and that no vendor reported
  long priced_attempts = 0;
  double cost = 0;  // of those

  Totals& operator+=(const Totals& more);
};

/// The totals of each route and model. A call counts under the model that it asked for, and an attempt and its tokens
/// under the model that it was sent to. Not thread-safe.
class Ledger {
 public:
  static constexpr Duration recent = 5min;
  static constexpr const char* others = "other";

  struct Account {
    Totals totals;
    SlidingCount recent_attempts;
    SlidingCount recent_failures;                       // of attempts
    std::map<std::string, SlidingCount> recent_errors;  // a few, as in "429 rate_limit_error"
    TimePoint last_used;
  };

  using Models = std::map<std::string, Account, std::less<>>;

  /// A failed attempt counts at once, since in an outage its call may not end for minutes.
  void record_failure(const Trace& trace, const AttemptRecord& attempt, TimePoint now);

  /// All the rest of a call that has ended.
  void record(const Trace& trace, TimePoint now);

  /// No caller can grow these without bound: past a number of models, the rest are one, named `others`.
  const std::map<std::string, Models, std::less<>>& routes() const { return routes_; }
  /// The latest of that rest, each by itself.
  const std::map<std::string, Models, std::less<>>& others_by_name() const { return others_; }
  Totals totals() const;
  /// The words of the latest 402 that we gave.
  const std::string& spend_refusal() const { return spend_refusal_; }

 private:
  template <class Change>
  void change(const Trace& trace, const std::string& model, bool has_answered, TimePoint now, Change apply);

  std::map<std::string, Models, std::less<>> routes_;
  std::map<std::string, Models, std::less<>> others_;
  std::string spend_refusal_;
};

}  // namespace backstop
