#include "proxy/tracing/tracing_settings.hpp"

#include <fmt/core.h>

#include "proxy/settings/addresses.hpp"
#include "proxy/telemetry/version.hpp"
#include "text/byte_size.hpp"
#include "text/strings.hpp"

namespace backstop {

namespace {

using Pairs = std::vector<std::pair<std::string, std::string>>;

class OtelVariables {
 public:
  explicit OtelVariables(const Environment& environment) : environment_(environment) {}

  std::string get(const std::string& name) const {
    return std::string(trim(environment_("OTEL_" + name).value_or("")));
  }

  /// The variable for traces beats the one for all signals.
  std::string of_exporter(const std::string& name) const {
    const std::string own = get("EXPORTER_OTLP_TRACES_" + name);
    return own.empty() ? get("EXPORTER_OTLP_" + name) : own;
  }

 private:
  const Environment& environment_;
};

Pairs pairs_in(std::string_view list, std::string_view variable) {
  Pairs pairs;
  for (const auto item : split(list, ',')) {
    const auto name = trim(before(item, '='));
    std::string value = percent_decode(trim(after(item, '=')));
    const auto is_control = [](unsigned char c) { return c < ' '; };
    if (!contains(item, "=") || name.empty() || printable(name) != name || contains(name, " ") ||
        std::ranges::any_of(value, is_control))
      throw std::invalid_argument(fmt::format("{} is not a list such as name=value,other=value", variable));
    pairs.emplace_back(name, std::move(value));
  }
  return pairs;
}

Duration milliseconds_in(const std::string& text, Duration otherwise, std::string_view variable) {
  const auto duration = text.empty() ? otherwise : parse_count(text, 1ms);
  if (duration <= 0s) throw std::invalid_argument(fmt::format("{} is not a number of milliseconds", variable));
  return *duration;
}

double share_of_new_traces(const OtelVariables& variables) {
  const std::string sampler = to_lower(variables.get("TRACES_SAMPLER"));
  if (sampler.empty() || sampler.ends_with("always_on")) return 1;
  if (sampler.ends_with("always_off")) return 0;
  const std::string argument = variables.get("TRACES_SAMPLER_ARG");
  const auto share = argument.empty() ? 1.0 : parse_number<double>(argument);
  if (sampler.ends_with("traceidratio") && share >= 0 && share <= 1) return *share;
  throw std::invalid_argument(
      "OTEL_TRACES_SAMPLER is none of always_on, always_off and traceidratio with an argument from 0 to 1");
}

Target collector_in(const OtelVariables& variables) {
  Target collector;
  try {
    parse_upstream_url(variables.of_exporter("ENDPOINT"), collector);
  } catch (const std::invalid_argument&) {
    throw std::invalid_argument("OTEL_EXPORTER_OTLP_ENDPOINT is not a URL such as http://localhost:4318");
  }
  if (variables.get("EXPORTER_OTLP_TRACES_ENDPOINT").empty()) collector.base_path += "/v1/traces";
  for (auto& [name, value] : pairs_in(variables.of_exporter("HEADERS"), "OTEL_EXPORTER_OTLP_HEADERS"))
    collector.request_headers.push_back({std::move(name), std::move(value), true});
  const auto pem = [&](const std::string& name) {
    const std::string path = variables.of_exporter(name);
    return path.empty() ? "" : read_from_disk(path, mib);
  };
  collector.extra_roots = pem("CERTIFICATE");
  collector.certificate_pem = pem("CLIENT_CERTIFICATE");
  collector.key_pem = pem("CLIENT_KEY");
  return collector;
}

Pairs resource_in(const OtelVariables& variables) {
  std::map<std::string, std::string> attributes{{"service.name", "backstop"},
                                                {"service.version", std::string(version())}};
  for (auto& [name, value] : pairs_in(variables.get("RESOURCE_ATTRIBUTES"), "OTEL_RESOURCE_ATTRIBUTES"))
    attributes[name] = std::move(value);
  if (std::string name = variables.get("SERVICE_NAME"); !name.empty()) attributes["service.name"] = std::move(name);
  return {attributes.begin(), attributes.end()};
}

}  // namespace

std::optional<TracingSettings> tracing_settings(const Environment& environment) {
  const OtelVariables variables(environment);
  const std::string exporters = variables.get("TRACES_EXPORTER");
  if (variables.of_exporter("ENDPOINT").empty() || iequals(variables.get("SDK_DISABLED"), "true") ||
      (!exporters.empty() && !lists_token(exporters, "otlp")))
    return std::nullopt;
  if (iequals(variables.of_exporter("PROTOCOL"), "grpc")) {
    throw std::invalid_argument(
        "traces go over HTTP, and not gRPC: set OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf and "
        "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=http://HOST:4318/v1/traces");
  }
  const TracingSettings usual;
  return TracingSettings{collector_in(variables), resource_in(variables), share_of_new_traces(variables),
                         milliseconds_in(variables.of_exporter("TIMEOUT"), usual.timeout, "OTEL_EXPORTER_OTLP_TIMEOUT"),
                         milliseconds_in(variables.get("BSP_SCHEDULE_DELAY"), usual.delay, "OTEL_BSP_SCHEDULE_DELAY")};
}

}  // namespace backstop
