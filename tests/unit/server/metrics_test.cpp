#include <gmock/gmock.h>

#include "proxy/telemetry/metric_families.hpp"

namespace backstop::test {

TEST(MetricFamilies, ALabelCannotLeaveItsQuotesOrItsLine) {
  MetricFamily::Registry registry;
  Counters stops(registry, "stops_total", "reason", "Stops.");
  stops.add("a", "x\"} 1\n\\", 1e7);
  std::string text;
  stops.write_to(text);
  EXPECT_EQ(text, R"(# HELP stops_total Stops.
# TYPE stops_total counter
stops_total{reason="x\"} 1\n\\",route="a"} 10000000
)");
}

TEST(MetricFamilies, ABucketCountsAllThatAreWithinItsBound) {
  MetricFamily::Registry registry;
  Latencies calls(registry, "call_seconds", "Calls.");
  for (const Duration length : std::initializer_list<Duration>{250ms, 500ms, 1h}) calls.observe("a", length);
  std::string text;
  calls.write_to(text);
  for (const auto* line : {R"(le="0.1"} 0)", R"(le="0.25"} 1)", R"(le="1"} 2)", R"(le="600"} 2)", R"(le="+Inf"} 3)",
                           R"(_count{route="a"} 3)", R"(_sum{route="a"} 3600.75)"})
    EXPECT_THAT(text, testing::HasSubstr(std::string(line) + "\n"));
}

}  // namespace backstop::test
