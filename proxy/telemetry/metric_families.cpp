#include "proxy/telemetry/metric_families.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace backstop {
namespace {

/// Some label values come from a vendor. Past this many for one route, they count as "other".
constexpr std::size_t most_label_values = 64;

void write_label(std::string& out, std::string_view name, std::string_view value) {
  out.append(name).append("=\"");
  for (const char c : value) {
    if (c == '"' || c == '\\' || c == '\n') out += '\\';
    out += c == '\n' ? 'n' : c;
  }
  out += '"';
}

}  // namespace

void write_heading(std::string& out, std::string_view name, std::string_view type, std::string_view help) {
  out += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
}

void write_sample(std::string& out, std::string_view name, const MetricLabels& labels, double value) {
  out += name;
  for (char separator = '{'; const auto& [label, text] : labels)
    write_label(out += std::exchange(separator, ','), label, text);
  out += fmt::format("{} {}\n", labels.empty() ? "" : "}", value);
}

void Counters::add(const std::string& route, std::string_view value, double amount) {
  auto& known = counts_[route];
  auto found = known.find(value);
  if (found == known.end()) found = known.emplace(known.size() < most_label_values ? value : "other", 0).first;
  found->second += amount;
}

void Counters::write_to(std::string& out) const {
  if (!counts_.empty()) write_heading(out, name_, "counter", help_);
  for (const auto& [route, counts] : counts_) {
    for (const auto& [value, count] : counts) {
      MetricLabels labels{{"route", route}};
      if (!label_.empty()) labels.emplace_back(label_, value);
      std::ranges::sort(labels);
      write_sample(out, name_, labels, count);
    }
  }
}

void Latencies::observe(const std::string& route, Duration length) {
  Histogram& histogram = histograms_[route];
  ++histogram.counts.at(std::ranges::lower_bound(bounds, length) - bounds.begin());
  histogram.seconds += to_seconds(length);
}

void Latencies::write_to(std::string& out) const {
  if (!histograms_.empty()) write_heading(out, name_, "histogram", help_);
  const std::string name(name_);
  for (const auto& [route, histogram] : histograms_) {
    double count = 0;
    for (std::size_t i = 0; i < histogram.counts.size(); ++i) {
      count += histogram.counts.at(i);
      const std::string bound = i < bounds.size() ? fmt::to_string(to_seconds(bounds.at(i))) : "+Inf";
      write_sample(out, name + "_bucket", {{"route", route}, {"le", bound}}, count);
    }
    write_sample(out, name + "_count", {{"route", route}}, count);
    write_sample(out, name + "_sum", {{"route", route}}, histogram.seconds);
  }
}

}  // namespace backstop
