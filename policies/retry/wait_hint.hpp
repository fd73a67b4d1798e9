#pragma once

#include "policies/retry/vendor_error.hpp"
#include "text/duration.hpp"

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

/// The wait that an error's body asks for. Only a rate limit's reset time and message count, since other errors say
/// "try again in a minute" as a manner of speaking.
std::optional<Duration> body_hint(const VendorError& error, bool is_rate_limit, WallTime now);

}  // namespace backstop
