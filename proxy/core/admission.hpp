#pragma once

#include <memory>

#include "policies/clients/known_clients.hpp"
#include "policies/clients/resend_marks.hpp"
#include "policies/dialects/dialect.hpp"
#include "policies/route.hpp"
#include "policies/timeouts.hpp"

namespace backstop {

class Handler;

/// What the router decides about a request from its head alone. A call keeps it unchanged, across reloads too.
struct Admission {
  std::shared_ptr<const Route> route;  // null when none matched
  const Policy* policy = nullptr;      // of the route's rule that matched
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
  std::optional<Problem> refusal;
};

}  // namespace backstop
