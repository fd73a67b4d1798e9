#include "policies/streams/stream_grammar.hpp"

#include <fmt/format.h>

#include "policies/retry/vendor_error.hpp"
#include "text/strings.hpp"

namespace backstop {

void StreamState::note_choice(JsonView index, std::string_view finish_reason, bool has_output) {
  const auto bit = static_cast<std::size_t>(index.integer().value_or(0)) % choices_begun.size();
  choices_begun.set(bit);
  saw_output |= has_output;
  if (has_output || !finish_reason.empty()) choices_finished.set(bit, !finish_reason.empty());
  if (!finish_reason.empty()) stop_reason = finish_reason;
}

void StreamState::note_opening(JsonView id) {
  if (id.text().empty()) return;
  const std::size_t opened = std::hash<std::string_view>()(id.text());
  has_second_generation = generation.value_or(opened) != opened;
  generation = opened;
}

EventKind StreamState::fail(std::string body, InnerError::Form form) {
  error = {std::move(body), form};
  return EventKind::error;
}

std::string error_body_of(std::string_view data) {
  const JsonView json(data);
  if (!json.is_object()) return fmt::format(R"({{"error":{{"message":{}}}}})", json_quote(printable(data, 1024)));
  return as_error_body(json["error"].is_set() ? json["error"] : json);
}

std::string StreamGrammar::error_event(std::string_view body) const {
  if (is_binary())
    return framer()->write(error_name, fmt::format(R"({{"message":{}}})", json_quote(VendorError(body).words)));
  const auto given = JsonView(body)["error"].raw();
  std::string error(given.empty() ? "{}" : given);
  std::erase_if(error, [](char c) { return c == '\n' || c == '\r'; });
  const std::string type = error_name.empty() ? "" : fmt::format(R"("type":"{}",)", error_name);
  return framer()->write(error_name, fmt::format(R"({{{}"error":{}}})", type, error));
}

}  // namespace backstop
