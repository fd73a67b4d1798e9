#pragma once

#include <memory>

#include "policies/clients/known_clients.hpp"
#include "policies/clients/resend_marks.hpp"
#include "policies/dialects/dialect.hpp"
#include "policies/route.hpp"
#include "policies/timeouts.hpp"

namespace backstop {

class Handler;
struct ServedRoute;

/// What the router decides about a request. A call keeps it across reloads.
struct Admission {
  std::shared_ptr<const Route> route;  // null when none matched
  const Rule* rule = nullptr;          // of that route
  std::shared_ptr<Handler> chain;      // the layers that this policy needs
  std::string path;                    // after /NAME and with no query, ready for a log
  const KnownClient* client = &identify_client({});
  ResendMarks marks;
  Operation operation;
  CallTimeouts timeouts;
  std::string unit_warning;
  std::optional<std::string> key;
  Priority priority = Priority::normal;
  bool via_http_proxy = false;  // the client asked for the upstream's own URL
  bool takes_102 = false;       // its client is known to, and no proxy stands between
  std::optional<Problem> refusal;
  const ServedRoute* awaits_model = nullptr;  // its route, until the body has shown which rule is meant
};

}  // namespace backstop
