#pragma once

#include <functional>

#include "proxy/admin/calls_under_way.hpp"
#include "proxy/pipeline/chain.hpp"
#include "proxy/settings/settings.hpp"
#include "proxy/telemetry/telemetry.hpp"
#include "proxy/tracing/exporter.hpp"

namespace backstop {

/// What the admin listener can see of a running server. It belongs to the control thread.
struct Status {
  std::shared_ptr<const Settings> settings;
  SharedState& shared;
  Telemetry& telemetry;
  std::atomic<int>& connections;
  const Exporter* exporter = nullptr;  // of traces, if there is one
  std::string base_url;
  std::vector<std::shared_ptr<Mailbox>> workers;
  std::function<void()> step_aside;  // closes both listeners
  bool ready = true;
  int reloads = 0;
  int failed_reloads = 0;
  std::vector<std::string> reload_errors;  // of the latest reload
};

std::string metrics_text(const Status& status, const CallsUnderWay& under_way);

/// The body of /calls.
std::string calls_json(const CallsUnderWay& under_way, const std::vector<Trace>& recent);

/// The body of /status: the routes, and how each model and gate stands.
std::string status_json(const Status& status, const CallsUnderWay& under_way);

/// Serves /healthz, /readyz, /metrics, /calls, /status and the status page. It never ends.
Task<> serve_admin(FileDescriptor listening, const Status& status);

}  // namespace backstop
