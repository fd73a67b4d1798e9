// Any rate-limit headers give a limit that can be paced by, or none. A traceparent is read back as it is written.

#include <cmath>
#include <utility>

#include "policies/gate/shadow_bucket.hpp"
#include "policies/trace_context.hpp"
#include "tests/fuzz/fuzz.hpp"
#include "text/strings.hpp"

namespace backstop::test {

void fuzz(std::string_view input) {
  if (const auto context = parse_traceparent(input)) require(context->header().substr(2, 51) == input.substr(2, 51));

  ShadowBucket bucket({0.02, 1});
  for (TimePoint time{1h}; !input.empty(); time += 1s) {
    const auto next_line = [&](std::string_view /*name*/) {
      return before(std::exchange(input, after(input, '\n')), '\n');
    };
    for (const auto& reading : read_rate_limits(next_line)) {
      if (!reading) continue;
      require(reading->limit > 0 && reading->remaining <= reading->limit && reading->period > 0s);
      const ShadowBucket::Mark mark{time, to_seconds(time.time_since_epoch())};
      bucket.read(*reading, mark, mark);
      require(std::isfinite(bucket.level(time)) && bucket.room_at(1, 1, time) >= time);
    }
  }
}

}  // namespace backstop::test
