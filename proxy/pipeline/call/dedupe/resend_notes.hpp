#pragma once

// What is remembered of a call for its client's resend.

#include "policies/retry/retry_state.hpp"
#include "proxy/pipeline/call/dedupe/earlier_calls.hpp"
#include "proxy/pipeline/call/dedupe/flight.hpp"

namespace backstop {

/// A call that failed, or that its client abandoned.
struct FailedCall {
  EarlierSends sends;
  int count = 0;         // the client's own, on its latest send
  std::string in_doubt;  // of a side effect: the answer for its resends, as a store keeps one
  std::string context;   // that such a resend must have
  int unmarked_resends_left = 0;
};

/// A call whose client has timed out, or is about to.
struct KeptCall {
  std::shared_ptr<Flight> flight;
  std::shared_ptr<Flight::Subscription> interest;  // the call runs for as long as anyone subscribes
  int count = 0;
  std::optional<Duration> learnt_timeout;
  std::string context;
  bool client_has_left = false;
};

}  // namespace backstop
