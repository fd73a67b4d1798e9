#pragma once

#include <fmt/format.h>

#include <system_error>

#include "proxy/async/loop.hpp"
#include "proxy/downstream/client_link.hpp"
#include "text/strings.hpp"

namespace backstop {

inline Problem head_too_large(std::size_t limit) {
  return {431, "head_too_large",
          fmt::format("the request's head is larger than {} (limits.request_header_size)", format_byte_size(limit))};
}

inline Problem body_too_large(std::uint64_t limit) {
  return {413, "request_too_large",
          fmt::format("the request body is larger than {} (limits.request_body)", format_byte_size(limit))};
}

/// ClientLink::read_body(), in either version of HTTP. `reader` has body_is_done() and read_body(Payload&), and
/// `say_continue` gives a task that sends a 100.
template <class Reader, class SayContinue>
Task<std::optional<Problem>> read_request_body(Reader& reader, SayContinue say_continue, Request& request,
                                               const BodyTerms& terms) {
  constexpr Duration longest_silence = 60s;
  const std::optional<std::uint64_t> length = request.declared_length;
  if (length > terms.limit) co_return body_too_large(terms.limit);
  if (!reader.body_is_done() && iequals(request.headers.get("expect"), "100-continue")) co_await say_continue();
  try {
    auto payload = std::make_shared<Payload>(length);
    const bool paced = terms.may_pace && length && payload->pace(*length);
    if (paced) request.body = payload;
    while (!reader.body_is_done()) {
      if (paced) co_await payload->until_wanted();
      auto reading = reader.read_body(*payload);
      const bool done = co_await done_by(reading, std::min(terms.deadline, now() + longest_silence));
      if (!done) co_return Problem{408, "request_timeout", "the request's body came too slowly"};
      const Progress progress = reading.result();
      if (payload->size() > terms.limit) co_return body_too_large(terms.limit);
      if (progress.flow != Progress::cut) continue;
      if (progress.cause == Cause::dropped) co_return Problem{};
      co_return Problem{400, "bad_request", "the request's chunked body is malformed"};
    }
    payload->finish();
    request.body = std::move(payload);
  } catch (const std::system_error& error) {
    co_return Problem{507, "cannot_spool", fmt::format("{}: check the data directory", error.what())};
  }
  co_return std::nullopt;
}

}  // namespace backstop
