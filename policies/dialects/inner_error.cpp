#include "policies/dialects/inner_error.hpp"

#include <fmt/format.h>

#include "text/strings.hpp"

namespace backstop {

bool is_broken_off(std::string_view finish_reason) {
  return lists_token("error,network_error,insufficient_system_resource,abort", finish_reason);
}

bool is_fumbled(std::string_view finish_reason) {
  return finish_reason == "MALFORMED_FUNCTION_CALL" || finish_reason == "MALFORMED_RESPONSE";
}

bool is_token_limit(std::string_view finish_reason) {
  return lists_token("length,max_tokens,max_output_tokens,model_context_window_exceeded,model_length,continuation",
                     finish_reason);
}

bool reports_error(JsonView error) {
  for (const auto& field : error) {
    if (field.value.is_set() && field.value.label() != "0") return error.is_object();
  }
  return !error.text().empty();
}

std::string as_error_body(JsonView error) {
  return fmt::format(R"({{"error":{}}})", error.raw().empty() ? "{}" : error.raw());
}

Problem problem_of_finish(std::string_view finish_reason) {
  return {502, finish_reason,
          fmt::format("Backstop: connection lost: the upstream ended its response with {}", finish_reason)};
}

}  // namespace backstop
