#pragma once

// The two kinds of layer. Each may call the next one any number of times, and none sees a socket.

#include "policies/targets/picker.hpp"
#include "proxy/core/call.hpp"

namespace backstop {

/// A layer above the retry loop. It sees the call as a whole, and always has an answer for the client.
class Handler {
 public:
  virtual ~Handler() = default;
  virtual Task<Response> handle(Call& call) = 0;
};

/// What one attempt is to send, and where.
struct AttemptPlan : Destination {
  AttemptRecord::Role role = AttemptRecord::Role::first;
  std::shared_ptr<const Payload> body;  // in place of the call's own, to continue a paused turn
  bool repeatable = true;               // unless that body can act
  int spare_attempts = 0;               // that the call may still make after this one
  TimePoint end_of_backoff;             // which it waits for at its gate
  bool was_refused = false;             // the one before got a 429
  bool needs_new_connection = false;    // the one before proved dead, as the rest of its pool may be
};

/// A layer below the retry loop. It sees one attempt, which may get no answer. The plan outlives the task.
class Sender {
 public:
  virtual ~Sender() = default;
  virtual Task<Outcome> send(Call& call, const AttemptPlan& plan) = 0;
};

using HandlerPtr = std::unique_ptr<Handler>;
using SenderPtr = std::unique_ptr<Sender>;

}  // namespace backstop
