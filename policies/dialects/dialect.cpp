#include "policies/dialects/dialect.hpp"

#include <array>

#include "policies/text/strings.hpp"

namespace backstop {

std::span<const Dialect* const> all_dialects() {
  static const std::array dialects{&openai_dialect(), &anthropic_dialect(), &gemini_dialect(), &generic_dialect()};
  return dialects;
}

const Dialect* find_dialect(std::string_view name) {
  for (const Dialect* dialect : all_dialects()) {
    if (iequals(dialect->name(), name)) return dialect;
  }
  return nullptr;
}

bool is_token_limit(std::string_view stop_reason) {
  return lists_token("length,max_tokens,max_output_tokens,model_context_window_exceeded", stop_reason);
}

bool ends_with_any(std::string_view path, std::initializer_list<std::string_view> endings) {
  if (path.ends_with('/')) path.remove_suffix(1);
  return std::ranges::any_of(endings, [&](std::string_view ending) { return path.ends_with(ending); });
}

}  // namespace backstop
