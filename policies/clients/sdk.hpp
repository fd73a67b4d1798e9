#pragma once

#include "policies/timeouts.hpp"

namespace backstop {

/// A vendor SDK, as its user agent gives it away.
struct Sdk {
  std::string_view name;
  bool counts_milliseconds = false;
  bool times_each_read = false;  // so that interim responses restart its timer
  bool runs_on_node = false;
};

/// An unknown client gives an Sdk with no name.
Sdk identify_sdk(std::string_view user_agent);

/// Names the SDK, its unit and the fix for a timeout in the wrong unit.
std::string unit_warning(const Sdk& sdk, const CallTimeouts& timeouts, Duration route_total);

}  // namespace backstop
