#pragma once

#include "proxy/core/transport.hpp"

namespace backstop::demo {

/// The habits of one vendor SDK that matter when a call goes wrong.
struct Habits {
  std::string_view sdk;
  int retries = 0;
  std::optional<Duration> timeout;
};

/// What the application saw.
struct Result {
  std::string summary;
  std::string id;  // of what the call created
};

/// Makes one call as such an SDK would, with its own retries and waits.
Task<Result> call_like(Habits habits, Transport& transport, Request request);

}  // namespace backstop::demo
