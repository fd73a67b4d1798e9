#include "proxy/demo/client.hpp"

#include <fmt/format.h>

#include "policies/framing/framer.hpp"
#include "proxy/async/loop.hpp"
#include "text/json_view.hpp"

namespace backstop::demo {
namespace {

constexpr Duration first_backoff = 500ms;

/// Gives nothing if no answer came.
Task<std::optional<Response>> fetch(Transport& transport, Request request) {
  Exchange exchange{std::move(request), 1s};
  Outcome outcome = co_await transport.send(exchange);
  auto* response = std::get_if<Response>(&outcome);
  if (response == nullptr) co_return std::nullopt;
  for (Progress progress; response->stream && progress.goes_on();)
    progress = co_await response->stream->read(response->body);
  co_return std::move(*response);
}

/// Like every vendor SDK, it raises on an error event, and takes any other end for the end.
Result read_events(std::string_view bytes) {
  const auto framer = sse_framer();
  std::string text;
  while (const auto event = framer->next(bytes)) {
    const JsonView data(event->data);
    if (data["error"].exists()) return {"raises: the stream was cut"};
    text += data["choices"].front()["delta"]["content"].text();
    bytes.remove_prefix(event->size);
  }
  return {fmt::format("no error: \"{}\"", text)};
}

Result result_of(const std::optional<Response>& response) {
  if (!response) return {"raises: timed out"};
  if (response->headers.get("content-type") == "text/event-stream") return read_events(response->body);
  if (response->status < 400) return {"answered", std::string(JsonView(response->body)["id"].text())};
  const auto reason = response->headers.get("backstop-gave-up");
  return {fmt::format("raises {}{}{}", response->status, reason.empty() ? "" : ": ", reason)};
}

bool invites_retry(const Response& response) {
  return (response.status == 429 || response.status >= 500) && response.headers.get("x-should-retry") != "false";
}

}  // namespace

Task<Result> call_like(Habits habits, Transport& transport, Request request) {
  if (habits.timeout) request.headers.set("x-stainless-read-timeout", fmt::format("{}", to_seconds(*habits.timeout)));
  for (int retry = 0;; ++retry) {
    if (habits.retries > 0) request.headers.set("x-stainless-retry-count", std::to_string(retry));
    const TimePoint limit = habits.timeout ? now() + *habits.timeout : never;
    auto fetched = co_await within(limit, fetch(transport, request));
    const std::optional<Response> response = fetched ? std::move(*fetched) : std::nullopt;
    if (retry == habits.retries || (response && !invites_retry(*response))) co_return result_of(response);
    const auto hint = response ? parse_count(response->headers.get("retry-after"), 1s) : std::nullopt;
    co_await sleep_for(hint.value_or(first_backoff * (1 << retry)));
  }
}

}  // namespace backstop::demo
