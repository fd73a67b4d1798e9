#pragma once

#include <map>
#include <set>

#include "tests/support/scripted_vendor.hpp"
#include "tests/support/sidecar.hpp"

namespace backstop::test {

/// One request as its client sent it.
struct Sent {
  std::string credential;
  std::string effect;  // names the side effect that it asks for, if any
  int allowance = 0;   // of upstream attempts
  Duration deadline{};
};

/// Watches both sides of the proxy, and notes each broken promise. It shares no decision with the code that it judges.
class Referee {
 public:
  static constexpr std::string_view request_header = "x-request";

  /// Gives the value for `request_header`.
  std::string client_sends(Sent sent);
  void client_got(const std::string& id, const Reply& reply);

  void vendor_got(const Seen& seen);
  void vendor_acts(const Seen& seen);
  /// The hint will have reached the proxy by `known_at`.
  void vendor_hints(const Seen& seen, TimePoint known_at, Duration hint);
  /// `said` is all of an answer up to its last word. Only the framing that closes a stream may follow it.
  void vendor_answers(std::string said) { answers_.insert(std::move(said)); }

  void require(bool holds, std::string_view promise, std::string_view detail = {});

  std::vector<std::string> broken;
  std::map<std::string, long> tally;  // of what happened, to show that the seeds reach it

 private:
  struct Hint {
    std::string host;
    TimePoint known_at;
    TimePoint until;
  };
  struct Record {
    Sent sent;
    int attempts = 0;
    std::vector<Hint> hints;
  };

  Record& record_of(const Seen& seen) { return requests_.at(std::string(seen.request.headers.get(request_header))); }
  void judge_body(const std::string& id, const Reply& reply);

  std::map<std::string, Record> requests_;
  std::set<std::string> effects_;
  std::set<std::string> answers_;
};

}  // namespace backstop::test
