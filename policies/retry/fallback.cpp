#include "policies/retry/fallback.hpp"

#include "policies/text/strings.hpp"

namespace backstop {
namespace {

/// At any depth. Text that only mentions the key has its quotes escaped, and a tool's schema gives it an object.
bool has_id_under(std::string_view body, std::string_view key) {
  const std::string quoted = json_quote(key);
  for (auto at = body.find(quoted); at != std::string_view::npos; at = body.find(quoted, at + 1)) {
    const auto rest = trim(body.substr(at + quoted.size()));
    if (!rest.starts_with(':')) continue;
    const JsonView value(rest.substr(1));
    if (!(value.is_array() ? value.front() : value).text().empty()) return true;
  }
  return false;
}

}  // namespace

bool any_account_serves(const Dialect& dialect, std::string_view method, std::string_view path) {
  if (&dialect == &generic_dialect() || method == "POST") return true;
  return method == "GET" && (contains(path, "/models/") || ends_with_any(path, {"/models"}));
}

bool names_stored_object(const Dialect& dialect, std::string_view body) {
  return std::ranges::any_of(split(dialect.stored_object_keys(), ','),
                             [&](std::string_view key) { return has_id_under(body, key); });
}

}  // namespace backstop
