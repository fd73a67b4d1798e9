#pragma once

#include "policies/policy.hpp"

namespace backstop {

/// A client's own timer, as far as we know it.
struct ClientTimer {
  TimePoint began;
  std::optional<Duration> timeout;
  bool restarts_on_102 = false;

  TimePoint fires_at() const { return timeout ? began + *timeout : never; }
};

enum class Held { plain_answer, preamble, whole_stream };

/// When an answer whose head came at `head` must go live, so that holding it cannot make its client time out.
TimePoint end_of_hold(Held held, const TimeoutPolicy& policy, const ClientTimer& timer, TimePoint head);

/// When a client that a 102 keeps waiting should get one, if the vendor has shown life since its timer began.
TimePoint heartbeat_due(const ClientTimer& timer);

}  // namespace backstop
