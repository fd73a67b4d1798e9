#pragma once

#include "policies/text/duration.hpp"

namespace backstop {

/// The headers that can say how long to wait. An absent one is empty.
struct HintHeaders {
  std::string_view retry_after_ms;
  std::string_view retry_after;
  std::string_view date;
};

/// The wait that the headers ask for. Junk, zero and past dates are no hint. A date is measured against the
/// vendor's own Date where there is one, so that a skewed clock cannot bring a retry forward.
std::optional<Duration> header_hint(const HintHeaders& headers, WallTime now);

}  // namespace backstop
