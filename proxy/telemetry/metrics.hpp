#pragma once

#include <memory>
#include <span>

#include "proxy/core/trace.hpp"
#include "proxy/telemetry/metric_families.hpp"

namespace backstop {

/// A value that is read when the metrics are asked for.
struct Reading {
  std::string name;  // one that ends in _total is a counter
  std::string help;
  double value = 0;
  MetricLabels labels;
};

/// Prometheus metrics, all worked out from the traces of finished calls. No caller can grow their labels without
/// bound. Not thread-safe.
class Metrics {
 public:
  Metrics();
  Metrics(const Metrics&) = delete;
  ~Metrics();

  /// Gives a route's main series their zeros, so that a first increase shows as one.
  void declare_route(const std::string& route);

  void record(const Trace& trace);

  std::string render(std::span<const Reading> readings) const;

 private:
  struct Families;

  std::unique_ptr<Families> families_;
};

}  // namespace backstop
