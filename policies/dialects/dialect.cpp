#include "policies/dialects/dialect.hpp"

#include <array>

#include "text/strings.hpp"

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

Operation operation_of(const Dialect& dialect, std::string_view path) {
  Operation operation = dialect.operation(path);
  for (const Dialect* other : all_dialects()) {
    if (operation.work != Work::unknown) break;
    if (const Operation its = other->operation(path); its.work != Work::unknown) operation = its;
  }
  if (&dialect != &generic_dialect()) return operation;
  // On an API that we do not know, only an unmistakable path picks a grammar, and none makes a call repeatable.
  const bool unmistakable =
      ends_with_any(path, {"/chat/completions", "/v1/responses", "/v1/messages", ":streamGenerateContent"});
  return unmistakable ? Operation{Work::unknown, operation.stream, operation.always_streams} : Operation{};
}

bool ends_with_any(std::string_view path, std::initializer_list<std::string_view> endings) {
  if (path.ends_with('/')) path.remove_suffix(1);
  return std::ranges::any_of(endings, [&](std::string_view ending) { return path.ends_with(ending); });
}

}  // namespace backstop
