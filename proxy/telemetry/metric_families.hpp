#pragma once

// Counters and histograms for each route, in Prometheus's text format. None of it is thread-safe.

#include <array>
#include <map>
#include <string>
#include <vector>

#include "text/duration.hpp"

namespace backstop {

using MetricLabels = std::vector<std::pair<std::string, std::string>>;

void write_heading(std::string& out, std::string_view name, std::string_view type, std::string_view help);
void write_sample(std::string& out, std::string_view name, const MetricLabels& labels, double value);

/// The series of one name.
class MetricFamily {
 public:
  using Registry = std::vector<const MetricFamily*>;

  MetricFamily(Registry& registry, std::string_view name, std::string_view help) : name_(name), help_(help) {
    registry.push_back(this);
  }
  MetricFamily(const MetricFamily&) = delete;
  virtual ~MetricFamily() = default;

  virtual void write_to(std::string& out) const = 0;

 protected:
  std::string_view name_;
  std::string_view help_;
};

/// By route and, unless `label` is empty, one more label.
class Counters final : public MetricFamily {
 public:
  Counters(Registry& registry, std::string_view name, std::string_view label, std::string_view help)
      : MetricFamily(registry, name, help), label_(label) {}

  void add(const std::string& route, std::string_view value, double amount = 1);
  void write_to(std::string& out) const override;

 private:
  std::string_view label_;
  std::map<std::string, std::map<std::string, double, std::less<>>> counts_;
};

class Latencies final : public MetricFamily {
 public:
  using MetricFamily::MetricFamily;

  void observe(const std::string& route, Duration length);
  void write_to(std::string& out) const override;

 private:
  static constexpr auto bounds =
      std::to_array<Duration>({10ms, 50ms, 100ms, 250ms, 500ms, 1s, 2500ms, 5s, 10s, 30s, 1min, 2min, 5min, 10min});

  struct Histogram {
    std::array<double, bounds.size() + 1> counts{};
    double seconds = 0;
  };

  std::map<std::string, Histogram> histograms_;
};

}  // namespace backstop
