#include "policies/dialects/dialect.hpp"

#include <array>

#include "policies/retry/vendor_error.hpp"
#include "policies/streams/stream_grammar.hpp"
#include "text/strings.hpp"

namespace backstop {

std::span<const Dialect* const> all_dialects() {
  static const std::vector dialects = [] {
    std::vector all{&openai_dialect(),  &anthropic_dialect(), &gemini_dialect(),
                    &bedrock_dialect(), &vertex_dialect(),    &generic_dialect()};
    std::ranges::copy(look_alike_dialects(), std::back_inserter(all));
    return all;
  }();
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
  for (const Dialect* other : {&openai_dialect(), &anthropic_dialect(), &gemini_dialect(), &bedrock_dialect()}) {
    if (operation.work != Work::unknown) break;
    if (const Operation its = other->operation(path); its.work != Work::unknown) operation = its;
  }
  if (&dialect != &generic_dialect()) return operation;
  // On an API that we do not know, only an unmistakable path picks a grammar, and none makes a call repeatable.
  const bool unmistakable =
      (operation.stream != nullptr && operation.stream->is_binary()) ||
      ends_with_any(path, {"/chat/completions", "/v1/responses", "/v1/messages", ":streamGenerateContent"});
  return unmistakable ? Operation{Work::unknown, operation.stream, operation.always_streams} : Operation{};
}

std::string in_shape_of(const Dialect& dialect, int status, std::string_view body, std::string_view type) {
  if (dialect.is_own_error(JsonView(body))) return std::string(body);
  const VendorError error(body, type);
  return dialect.error_body(
      {status, error.name.empty() ? "upstream_error" : std::string_view(error.name), error.words});
}

std::string_view segment_after(std::string_view path, std::string_view opening) {
  const auto at = path.find(opening);
  return at == std::string_view::npos ? std::string_view{} : before(path.substr(at + opening.size()), '/');
}

bool ends_with_any(std::string_view path, std::initializer_list<std::string_view> endings) {
  if (path.ends_with('/')) path.remove_suffix(1);
  return std::ranges::any_of(endings, [&](std::string_view ending) { return path.ends_with(ending); });
}

}  // namespace backstop
