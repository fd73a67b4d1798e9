#pragma once

#include <algorithm>

#include "policies/policy.hpp"
#include "policies/reasons.hpp"

namespace backstop {

/// How long a breaker or a cool-down keeps a call back.
struct Hold {
  Duration remaining;
  Duration spread;  // each held call waits a random part of this on top, so that they do not leave as one
};

/// How widely held calls spread: a tenth of their wait, and more for each call that is held before them.
constexpr Duration spread_of(Duration wait, long held_before, Duration at_most) {
  return std::min(at_most, wait / 10 + 50ms * held_before);
}

/// What a failed attempt means for the next one.
struct Setback {
  enum class Kind {
    unsent,    // no byte left us
    refused,   // the vendor said that it did nothing
    in_doubt,  // the vendor may have acted
    unlisted,  // a status that the policy does not retry
    hopeless,  // a bad certificate, or the vendor's own "do not retry"
    quota_spent,
    out_of_time,
    circuit_open,     // held back until the next probe
    circuit_probing,  // held back until the probe under way ends
    cooling_down,     // held back by another call's 429
  };

  Kind kind = Kind::unsent;
  std::optional<Duration> hint;
  bool may_have_acted = false;
  Duration spread{};  // of a hold

  bool held_back() const { return kind >= Kind::circuit_open; }
};

/// What is known of a vendor's error answer.
struct ErrorFacts {
  int status = 0;
  std::optional<bool> should_retry;  // the vendor's x-should-retry
  bool quota_spent = false;
  std::optional<Duration> hint;
  bool hint_in_body = false;
};

Setback classify(const ErrorFacts& answer, const StatusSet& listed);
Setback classify(Cause cause, bool sent, const std::optional<Hold>& hold);

/// Whether an error says that the vendor is down, and not merely busy or displeased.
bool signals_outage(const ErrorFacts& answer);

}  // namespace backstop
