#include "policies/streams/holding.hpp"

namespace backstop {
namespace {

/// What a client whose timeout we do not know is taken to bear.
constexpr Duration longest_blind_silence = 10s;
constexpr Duration assumed_agent_timeout = 2min;
constexpr Duration time_for_a_body = 1s;
constexpr double share_before_heartbeat = 0.4;

}  // namespace

TimePoint end_of_hold(Held held, const TimeoutPolicy& policy, const ClientTimer& timer, TimePoint head) {
  const TimePoint half_time = timer.timeout ? timer.began + *timer.timeout / 2 : never;
  if (held == Held::preamble) return std::min(half_time, policy.first_token ? never : head + longest_blind_silence);
  if (timer.restarts_on_102) return never;
  if (held == Held::whole_stream) return timer.timeout ? half_time : timer.began + assumed_agent_timeout / 2;
  if (!timer.timeout) return head + longest_blind_silence;
  // A slow generation's head comes late, and its body right behind it.
  return std::max(half_time, head + std::min(time_for_a_body, (timer.fires_at() - head) / 2));
}

TimePoint heartbeat_due(const ClientTimer& timer) {
  return timer.began + scaled(timer.timeout.value_or(2 * longest_blind_silence), share_before_heartbeat);
}

}  // namespace backstop
