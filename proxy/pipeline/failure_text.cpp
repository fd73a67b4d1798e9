#include "proxy/pipeline/failure_text.hpp"

#include <fmt/format.h>

namespace backstop {

std::string describe(Cause cause, const Call& call) {
  const CallTimeouts& timeouts = call.timeouts();
  switch (cause) {
    case Cause::attempt_timeout:
      return fmt::format("the upstream did not respond within {} (timeouts.attempt)",
                         format_duration(timeouts.attempt));
    case Cause::first_token_timeout:
      return fmt::format("the upstream sent no content within {} (timeouts.first_token)",
                         format_duration(call.policy().timeouts.first_token.value_or(0s)));
    case Cause::idle_timeout:
      return fmt::format("the upstream's response stalled for {} (timeouts.idle)", format_duration(timeouts.idle));
    case Cause::deadline:
      return fmt::format("the call did not finish within {} ({})", format_duration(timeouts.total),
                         timeouts.total_from_caller ? "Backstop-Timeout" : "timeouts.total");
    case Cause::vendor_error:
      return "the upstream reported an error in the middle of its response";
    case Cause::second_generation:
      return "the upstream began a second response inside the first";
    case Cause::bad_response:
      return "the upstream's response is malformed, or holds an event too large to relay";
    case Cause::shutting_down:
      return "the proxy shut down before the call could finish (shutdown.drain)";
    case Cause::out_of_memory:
      return "the proxy has no memory left for this call (limits.memory)";
    case Cause::left_behind:
      return "this client fell too far behind the others that share the response";
    default:
      return "the upstream's response broke off before its end";
  }
}

}  // namespace backstop
