#pragma once

#include <map>

#include "proxy/core/message.hpp"
#include "proxy/net/socket.hpp"

namespace backstop::demo {

struct Run;
using Behaviour = Task<Response> (*)(Run& run);

/// How the vendor answers one scenario's calls, and what it remembers of them.
struct Run {
  Behaviour behaviour = nullptr;
  int requests = 0;  // with the one in hand
  TimePoint allowance_full_at;
};

Task<Response> rate_limited(Run& run);
Task<Response> overloaded(Run& run);
Task<Response> asks_for_a_day(Run& run);
Task<Response> hangs_once(Run& run);
Task<Response> creates_a_batch(Run& run);
Task<Response> cuts_its_stream(Run& run);
Task<Response> thinks_slowly(Run& run);
Task<Response> allows_twenty_a_second(Run& run);

/// A vendor that speaks OpenAI's API and misbehaves to order, on the current loop. It must outlive that loop's tasks.
class Vendor {
 public:
  /// Requests that carry `api_key` are answered by `behaviour`, and counted.
  const Run& expect(const std::string& api_key, Behaviour behaviour);

  Task<> serve(FileDescriptor listening);

 private:
  Task<> serve_connection(FileDescriptor socket);

  std::map<std::string, Run, std::less<>> runs_;
};

}  // namespace backstop::demo
