#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string_view>

#include "text/duration.hpp"

namespace backstop {

/// What a vendor limits.
enum Metered { requests_sent, all_tokens, input_tokens, output_tokens, metered_count };

/// An amount of each.
using Cost = std::array<double, metered_count>;

/// One limit, as it stood when the vendor took a request.
struct LimitReading {
  double limit = 0;
  double remaining = 0;
  std::optional<Duration> reset;  // until nothing of it is used
  Duration period = 1min;
};

using RateLimits = std::array<std::optional<LimitReading>, metered_count>;

/// `header` gives an answer's header, or nothing. A limit that is incomplete or senseless is left out.
RateLimits read_rate_limits(const std::function<std::string_view(std::string_view)>& header);

}  // namespace backstop
