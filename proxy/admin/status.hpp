#pragma once

#include <functional>

#include "proxy/pipeline/chain.hpp"
#include "proxy/settings/settings.hpp"
#include "proxy/telemetry/telemetry.hpp"

namespace backstop {

/// What the admin listener can see of a running server. It belongs to the control thread.
struct Status {
  std::shared_ptr<const Settings> settings;
  SharedState& shared;
  Telemetry& telemetry;
  std::atomic<int>& connections;
  std::string base_url;
  std::function<void()> step_aside;  // closes both listeners
  bool ready = true;
  int reloads = 0;
  int failed_reloads = 0;
  std::vector<std::string> reload_errors;  // of the latest reload
};

std::string metrics_text(const Status& status);

/// One HTML document, with no script and nothing fetched from elsewhere.
std::string status_page(const Status& status);

/// Serves /healthz, /readyz, /metrics and the status page. It never ends.
Task<> serve_admin(FileDescriptor listening, const Status& status);

}  // namespace backstop
