#pragma once

#include <algorithm>

#include "policies/policy.hpp"
#include "policies/reasons.hpp"
#include "policies/retry/wait_hint.hpp"

namespace backstop {

/// How long a gate keeps a call back.
struct Hold {
  Duration remaining;
  Duration spread{};     // each held call waits a random part of this on top, so that they do not leave as one
  bool diverts = false;  // it should try another upstream, and may come back if that fails
};

/// What an attempt came to. Every layer reads this, and none judges an answer for itself.
struct Verdict {
  enum class Kind {
    success,
    unsent,         // no byte left us
    refused,        // the vendor said that it did nothing
    in_doubt,       // the vendor may have acted
    unlisted,       // a status that the policy does not retry
    lasting,        // a known error that would come again, a bad certificate, or somebody's "do not retry"
    no_credential,  // for this target
    out_of_time,
    too_late,         // our own queue left it no time
    circuit_open,     // held back until the next probe
    circuit_probing,  // held back until the probe under way ends
    cooling_down,     // it cannot wait for the hint of another call's 429
    outage,           // it cannot wait for an outage to end
    rate_limited,     // it cannot wait for its turn
    out,              // other calls have found this account closed
  };

  Kind kind = Kind::success;
  Fault fault = Fault::none;
  int status = 0;    // that the vendor's error means
  std::string code;  // the vendor's own name for the error
  std::optional<Duration> hint;
  bool hint_in_body = false;
  Duration spread{};              // of a hold
  bool diverted = false;          // by a hold
  bool timed_out = false;         // by one of our own timeouts
  bool falls_back = false;        // as the policy says: this upstream is out, and another may answer
  bool closes_account = false;    // to every call: its quota is spent, or its key refused
  bool is_unknown_there = false;  // something that the call names
  bool may_have_acted = false;
  bool wants_new_credential = false;  // ours may have expired, and nothing was done
  bool signals_outage = false;        // the vendor is down, and not merely busy or displeased

  bool failed() const { return kind != Kind::success; }
  bool is_passing() const { return kind == Kind::unsent || kind == Kind::refused || kind == Kind::in_doubt; }
  bool is_final() const { return kind == Kind::unlisted || kind == Kind::lasting || kind == Kind::no_credential; }
  bool held_back() const { return kind >= Kind::circuit_open; }
  /// Held back in a way that has no wait of its own to offer.
  bool turned_away() const { return diverted || kind >= Kind::cooling_down; }
  bool lacks_room() const { return kind == Kind::cooling_down || kind == Kind::rate_limited; }
};

/// A vendor's error, as it came.
struct ErrorAnswer {
  int status = 0;  // 200 for one inside a stream or a body
  std::string_view body;
  HintHeaders hints;
  std::string_view should_retry;  // the vendor's x-should-retry
  bool from_llm_vendor = true;    // and not a generic API, whose errors we do not know
  std::string_view type;          // its x-amzn-errortype
};

/// Why a call leaves a target after this.
Move move_after(const Verdict& verdict);

Verdict judge(const ErrorAnswer& answer, const Policy& policy, WallTime now);
Verdict judge(Cause cause, bool sent, const std::optional<Hold>& hold);

}  // namespace backstop
