#include "policies/streams/stream_grammar.hpp"

#include <fmt/core.h>

#include "policies/text/strings.hpp"

namespace backstop {
namespace {

int status_of_error(JsonView error) {
  const std::string labels =
      to_lower(fmt::format("{} {} {}", error["type"].text(), error["code"].raw(), error["status"].raw()));
  const auto mentions = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](std::string_view word) { return contains(labels, word); });
  };
  if (mentions({"overload", "unavailable", "slow_down", "503", "529"})) return 529;
  if (mentions({"rate_limit", "ratelimit", "too_many_requests", "resource_exhausted", "quota", "429"})) return 429;
  if (mentions({"invalid", "badrequest", "bad_request", "context_length", "too_large", "400"})) return 400;
  return contains(to_lower(error["message"].text()), "overloaded") ? 529 : 500;
}

}  // namespace

void StreamState::note_choice(JsonView index, std::string_view finish_reason) {
  const auto bit = static_cast<std::size_t>(index.integer().value_or(0)) % choices_begun.size();
  choices_begun.set(bit);
  if (finish_reason.empty()) return;
  choices_finished.set(bit);
  stop_reason = finish_reason;
}

EventKind StreamState::fail(JsonView details, std::string body, bool raises) {
  const bool names_overload =
      contains(details["type"].text(), "overload") || contains(details["code"].text(), "overload");
  error = StreamError{status_of_error(details), std::move(body), names_overload, raises};
  return EventKind::error;
}

}  // namespace backstop
