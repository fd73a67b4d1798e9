#pragma once

#include "proxy/core/message.hpp"
#include "proxy/core/trace.hpp"

namespace backstop {

class Call;

/// Is told of each call's life, on the call's own thread.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void call_began(Call& call) = 0;

  /// It waits for something else now.
  virtual void call_moved_on(Call& /*call*/) {}

  virtual void attempt_ended(const Call& /*call*/, const AttemptRecord& /*attempt*/, const Outcome& /*outcome*/) {}

  /// It may take the call's trace.
  virtual void call_ended(Call& call) = 0;
};

}  // namespace backstop
