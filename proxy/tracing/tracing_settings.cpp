#include "proxy/tracing/tracing_settings.hpp"

#include <fmt/format.h>

#include "proxy/core/headers.hpp"
#include "proxy/net/tls.hpp"
#include "proxy/settings/addresses.hpp"
#include "proxy/telemetry/version.hpp"
#include "text/base64.hpp"
#include "text/byte_size.hpp"
#include "text/json_view.hpp"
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

/// As the specification has it, a value that cannot be followed is warned of, and its default stands.
class SettingsReader {
 public:
  explicit SettingsReader(const OtelVariables& variables) : variables_(variables) {}

  TracingSettings read() {
    read_endpoint();
    read_certificates();
    read_headers();
    read_resource();
    read_sampler();
    read_milliseconds(variables_.of_exporter("TIMEOUT"), "OTEL_EXPORTER_OTLP_TIMEOUT", settings_.timeout);
    if (settings_.timeout == 0s) settings_.timeout = longest_duration;
    read_milliseconds(variables_.get("BSP_SCHEDULE_DELAY"), "OTEL_BSP_SCHEDULE_DELAY", settings_.delay);
    return std::move(settings_);
  }

 private:
  void read_endpoint() {
    const std::string given = variables_.of_exporter("ENDPOINT");
    std::string url(before(before(given, '#'), '?'));
    const bool is_whole = !variables_.get("EXPORTER_OTLP_TRACES_ENDPOINT").empty();
    settings_.ending =
        printable(before(given, '#').substr(url.size() - (is_whole && url.ends_with('/') ? 1 : 0)), 4 * kib);

    const auto authority = before(after(after(url, '/'), '/'), '/');
    if (const auto at = authority.rfind('@'); at != std::string_view::npos) {
      add_header("Authorization", "Basic " + to_base64(percent_decode(authority.substr(0, at))));
      url = splice(url, authority.substr(0, at + 1), "");
    }
    try {
      parse_upstream_url(url, settings_.collector);
    } catch (const std::invalid_argument&) {
      throw std::invalid_argument("OTEL_EXPORTER_OTLP_ENDPOINT is not a URL such as http://localhost:4318");
    }
    if (!is_whole) settings_.collector.base_path += "/v1/traces";
  }

  void read_certificates() {
    Target& collector = settings_.collector;
    if (!collector.tls) return;
    const auto pem = [&](const std::string& name) {
      const std::string path = variables_.of_exporter(name);
      return path.empty() ? "" : read_from_disk(path, mib);
    };
    collector.extra_roots = pem("CERTIFICATE");
    collector.certificate_pem = pem("CLIENT_CERTIFICATE");
    if (collector.certificate_pem.empty()) return;
    collector.key_pem = pem("CLIENT_KEY");
    if (collector.key_pem.empty()) collector.key_pem = collector.certificate_pem;
    try {
      TlsContext::for_server(collector.certificate_pem, collector.key_pem);
    } catch (const std::runtime_error&) {
      throw std::invalid_argument(
          "OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE needs its own PEM key, with no passphrase, in the same file or in "
          "OTEL_EXPORTER_OTLP_CLIENT_KEY");
    }
  }

  void read_headers() {
    for (auto& [name, value] : pairs_in(variables_.of_exporter("HEADERS"), "OTEL_EXPORTER_OTLP_HEADERS")) {
      if (Headers::parse(fmt::format("{}: {}\r\n", name, value))) {
        add_header(std::move(name), std::move(value));
      } else {
        settings_.ignored.emplace_back("OTEL_EXPORTER_OTLP_HEADERS has a name that is no header's");
      }
    }
  }

  void add_header(std::string name, std::string value) {
    settings_.collector.request_headers.push_back({std::move(name), std::move(value), true});
  }

  void read_resource() {
    std::map<std::string, std::string> attributes{{"service.name", "backstop"},
                                                  {"service.version", std::string(version())}};
    for (auto& [name, value] : pairs_in(variables_.get("RESOURCE_ATTRIBUTES"), "OTEL_RESOURCE_ATTRIBUTES"))
      attributes[name] = std::move(value);
    if (std::string name = variables_.get("SERVICE_NAME"); !name.empty()) attributes["service.name"] = std::move(name);
    settings_.resource = {attributes.begin(), attributes.end()};
  }

  Pairs pairs_in(std::string_view list, std::string_view variable) {
    Pairs pairs;
    for (const auto item : split(list, ',')) {
      const std::string name = percent_decode(trim(before(item, '=')));
      const std::string value = percent_decode(trim(after(item, '=')));
      if (contains(item, "=") && !name.empty() &&
          std::ranges::none_of(name + value, [](unsigned char c) { return c < ' '; })) {
        pairs.emplace_back(name, value);
      } else {
        settings_.ignored.push_back(fmt::format("{} has an item that is not name=value, on one line", variable));
      }
    }
    return pairs;
  }

  void read_sampler() {
    const std::string sampler = to_lower(variables_.get("TRACES_SAMPLER"));
    if (sampler.empty() || sampler.ends_with("always_on")) return;
    const std::string argument = variables_.get("TRACES_SAMPLER_ARG");
    const auto share = sampler.ends_with("always_off") ? 0.0 : argument.empty() ? 1.0 : parse_number<double>(argument);
    if ((sampler.ends_with("always_off") || sampler.ends_with("traceidratio")) && share >= 0 && share <= 1) {
      settings_.share_of_new_traces = *share;
    } else {
      settings_.ignored.emplace_back(
          "OTEL_TRACES_SAMPLER is none of always_on, always_off and traceidratio with an argument from 0 to 1");
    }
  }

  void read_milliseconds(const std::string& text, std::string_view variable, Duration& duration) {
    const auto given = parse_count(text, 1ms);
    if (!given && !text.empty())
      settings_.ignored.push_back(fmt::format("{} is not a number of milliseconds", variable));
    duration = given.value_or(duration);
  }

  const OtelVariables& variables_;
  TracingSettings settings_;
};

}  // namespace

std::optional<TracingSettings> tracing_settings(const Environment& environment) {
  const OtelVariables variables(environment);
  const std::string exporters = variables.get("TRACES_EXPORTER");
  if (variables.of_exporter("ENDPOINT").empty() || iequals(variables.get("SDK_DISABLED"), "true") ||
      (!exporters.empty() && !mentions(exporters, {"otlp"})))
    return std::nullopt;
  if (iequals(variables.of_exporter("PROTOCOL"), "grpc")) {
    throw std::invalid_argument(
        "traces go over HTTP, and not gRPC: set OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf and "
        "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=http://HOST:4318/v1/traces");
  }
  return SettingsReader(variables).read();
}

}  // namespace backstop
