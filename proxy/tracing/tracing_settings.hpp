#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policies/route.hpp"
#include "proxy/settings/value.hpp"

namespace backstop {

/// What OpenTelemetry's standard variables ask for.
struct TracingSettings {
  Target collector;  // with the whole path, and the headers to send
  std::vector<std::pair<std::string, std::string>> resource;
  double share_of_new_traces = 1;  // of the calls that come with no traceparent
  Duration timeout = 10s;
  Duration delay = 1s;
  std::string ending;                // of the collector's URL: a final slash, or a query, which may hold a key
  std::vector<std::string> ignored;  // each value that could not be followed, and why
};

/// Gives nothing where tracing is not asked for. Throws std::invalid_argument where no span could reach the collector.
std::optional<TracingSettings> tracing_settings(const Environment& environment);

}  // namespace backstop
