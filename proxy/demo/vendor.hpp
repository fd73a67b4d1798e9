#pragma once

#include <map>

#include "proxy/core/message.hpp"
#include "proxy/net/socket.hpp"

namespace backstop::demo {

/// How the vendor answers the nth request, from 1, of one run.
using Behaviour = Task<Response> (*)(int nth);

Task<Response> rate_limited(int nth);
Task<Response> overloaded(int nth);
Task<Response> asks_for_a_day(int nth);
Task<Response> hangs_once(int nth);
Task<Response> creates_a_batch(int nth);
Task<Response> cuts_its_stream(int nth);
Task<Response> thinks_slowly(int nth);

/// A vendor that speaks OpenAI's API and misbehaves to order, on the current loop. It must outlive that loop's tasks.
class Vendor {
 public:
  struct Run {
    Behaviour behaviour;
    int requests = 0;
  };

  /// Requests that carry `api_key` are answered by `behaviour`, and counted.
  const Run& expect(const std::string& api_key, Behaviour behaviour);

  Task<> serve(FileDescriptor listening);

 private:
  Task<> serve_connection(FileDescriptor socket);

  std::map<std::string, Run, std::less<>> runs_;
};

}  // namespace backstop::demo
