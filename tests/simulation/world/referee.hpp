#pragma once

#include <map>
#include <set>

#include "tests/support/scripted_vendor.hpp"
#include "tests/support/sidecar.hpp"

namespace backstop::test {

/// One logical call, however often its client sends it.
struct Intent {
  std::string name;
  std::string caller;  // its user and its tenant
  std::string effect;  // names the side effect that it asks for, if any
  bool keyed = false;
  bool hides_resends = false;  // nothing tells its resend from a second call
  bool upstream_deduplicates = false;
};

/// What the policy in force promises.
struct Terms {
  int max_attempts = 0;
  Duration total{};
};

/// Watches both sides of the proxy, and notes each broken promise. It shares no decision with the code that it judges.
class Referee {
 public:
  static constexpr std::string_view request_header = "x-request-id";

  /// Gives the value for `request_header`.
  std::string client_sends(const Intent& intent, std::string_view token, std::string_view shop);
  void client_got(const std::string& id, const Reply& reply);

  /// Who sent the request that the vendor has: its caller, and what else no answer may cross.
  std::string sender_of(const Seen& seen) { return record_of(seen).sender; }

  void vendor_got(const Seen& seen);
  void vendor_acts(const Seen& seen);
  void vendor_closes_account(const Seen& seen);
  /// The hint will have reached the proxy by `known_at`.
  void vendor_hints(const Seen& seen, TimePoint known_at, Duration hint);
  /// `said` is all of an answer up to its last word. Only the framing that closes a stream may follow it.
  void vendor_answers(std::string said) { answers_.insert(std::move(said)); }

  void vendor_pauses(const Seen& seen, const std::string& word) { paused_at_[word] = seen.host; }

  void require(bool holds, std::string_view promise, std::string_view detail = {});

  Terms terms;
  std::vector<std::string> broken;
  std::map<std::string, long> tally;  // of what happened, to show that the seeds reach it

 private:
  struct Hint {
    std::string turn;  // a continuation follows a success, which ends the hints before it
    std::string host;
    TimePoint known_at;
    TimePoint until;
  };
  struct Record {
    Intent intent;
    Duration total;
    std::string sender;
    std::vector<Hint> hints;
  };
  struct LogicalCall {
    int sends = 0;
    int max_attempts = 0;                 // the highest that any of its sends came under
    std::map<std::string, int> received;  // by the vendor, for each turn
  };

  Record& record_of(const Seen& seen) { return requests_.at(std::string(seen.request.headers.get(request_header))); }

  bool is_joined_turn(std::string_view body) const;
  void judge_body(const std::string& id, const Reply& reply);

  std::map<std::string, Record> requests_;
  std::map<std::string, LogicalCall> calls_;
  std::map<std::string, std::string> paused_at_;
  std::map<std::string, std::string> effects_;  // each with the request that caused it
  std::map<std::string, int> sends_of_effects_;
  std::set<std::string> answers_;
};

}  // namespace backstop::test
