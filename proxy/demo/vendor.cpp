#include "proxy/demo/vendor.hpp"

#include <fmt/format.h>

#include "proxy/downstream/client_connection.hpp"
#include "text/strings.hpp"

namespace backstop::demo {
namespace {

constexpr std::size_t largest_request = 16 * kib;

Response answer(int status, std::string body, std::string_view type = "application/json") {
  Response response;
  response.status = status;
  response.headers.add("Content-Type", type);
  response.body = std::move(body);
  return response;
}

Response completion() { return answer(200, R"({"choices":[{"message":{"content":"Hello"},"finish_reason":"stop"}]})"); }

Response too_many_requests(std::string_view seconds) {
  Response response = answer(429, R"({"error":{"message":"Rate limit reached"}})");
  response.headers.add("Retry-After", seconds);
  return response;
}

}  // namespace

Task<Response> rate_limited(Run& run) { co_return run.requests == 1 ? too_many_requests("1") : completion(); }

Task<Response> overloaded(Run& run) {
  co_return run.requests <= 3 ? answer(529, R"({"error":{"message":"Overloaded"}})") : completion();
}

Task<Response> asks_for_a_day(Run& /*run*/) { co_return too_many_requests("86400"); }

Task<Response> hangs_once(Run& run) {
  if (run.requests == 1) co_await sleep_until(never);
  co_return completion();
}

Task<Response> creates_a_batch(Run& run) {
  const int number = run.requests;
  co_await sleep_for(200ms);
  co_return answer(200, fmt::format(R"({{"id":"batch_{}"}})", number));
}

Task<Response> cuts_its_stream(Run& /*run*/) {
  co_return answer(200, "data: {\"choices\":[{\"delta\":{\"content\":\"The safe dose is 1\"}}]}\n\n",
                   "text/event-stream");
}

Task<Response> thinks_slowly(Run& /*run*/) {
  co_await sleep_for(1400ms);
  co_return completion();
}

Task<Response> allows_twenty_a_second(Run& run) {
  constexpr Duration each = 50ms;
  constexpr long at_once = 5;
  Duration owed = std::max<Duration>(0s, run.allowance_full_at - now());
  const bool allowed = owed + each <= at_once * each;
  if (allowed) run.allowance_full_at = now() + (owed += each);

  Response response = allowed ? completion() : answer(429, R"({"error":{"message":"Rate limit reached"}})");
  response.headers.add("x-ratelimit-limit-requests", std::to_string(1min / each));
  response.headers.add("x-ratelimit-remaining-requests", std::to_string((at_once * each - owed) / each));
  response.headers.add("x-ratelimit-reset-requests", format_duration(owed));
  co_return response;
}

const Run& Vendor::expect(const std::string& api_key, Behaviour behaviour) { return runs_[api_key] = {behaviour}; }

Task<> Vendor::serve(FileDescriptor listening) {
  Listener listener(std::move(listening));
  for (;;) {
    FileDescriptor socket = co_await listener.accept();
    Loop::current().spawn(serve_connection(std::move(socket)));
  }
}

Task<> Vendor::serve_connection(FileDescriptor socket) {
  ClientConnection connection(std::move(socket));

  while (connection.keeps_alive()) {
    auto request = co_await connection.read_head(largest_request);
    if (!request) co_return;

    const BodyTerms terms{largest_request, never};
    const auto problem = co_await connection.read_body(*request, terms);
    const auto run = runs_.find(after(request->headers.get("authorization"), ' '));
    if (problem || run == runs_.end()) co_return;
    ++run->second.requests;
    Response response = co_await run->second.behaviour(run->second);
    co_await connection.send(response);
  }
}

}  // namespace backstop::demo
