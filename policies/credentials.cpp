#include "policies/credentials.hpp"

#include <array>

#include "policies/text/strings.hpp"

namespace backstop {
namespace {

bool mentions(std::string_view name, std::initializer_list<std::string_view> words) {
  const std::string lowered = to_lower(name);
  return std::ranges::any_of(words, [&](std::string_view word) { return contains(lowered, word); });
}

bool is_credential_parameter(std::string_view parameter) {
  const std::string name = to_lower(percent_decode(before(parameter, '=')));
  return !contains(name, "page") &&
         (name.ends_with("key") || name.ends_with("token") || name.ends_with("secret") || name == "password");
}

}  // namespace

bool may_hold_secret(std::string_view name) {
  return !mentions(name, {"idempotency", "sec-websocket-key"}) &&
         mentions(name, {"auth", "key", "token", "secret", "cookie", "password", "credential", "signature"});
}

bool identifies_caller(std::string_view name) {
  // Some secrets change between resends of one call, and would make it look like another caller's.
  return (may_hold_secret(name) && !mentions(name, {"cookie", "signature", "csrf", "xsrf", "nonce"})) ||
         lists_token("openai-organization,openai-project,x-goog-user-project", name);
}

std::string_view lasting_credential(std::string_view name, std::string_view value) {
  if (!identifies_caller(name) || mentions(name, {"trace", "span", "request-id", "correlation", "timestamp", "-date"}))
    return {};
  // SigV4 signs each send anew, with the day in its scope. Only the key's id stays.
  constexpr std::string_view key_id = "Credential=";
  const auto at = value.starts_with("AWS4-") ? value.find(key_id) : std::string_view::npos;
  return at == std::string_view::npos ? value : before(value.substr(at), '/');
}

std::string query_credentials(std::string_view target) {
  std::string found;
  for (const auto parameter : split(after(target, '?'), '&')) {
    if (is_credential_parameter(parameter)) found.append(parameter).append("&");
  }
  return found;
}

std::string without_query_credentials(std::string_view target) {
  std::string kept(before(target, '?'));
  char separator = '?';
  for (const auto parameter : split(after(target, '?'), '&')) {
    if (is_credential_parameter(parameter)) continue;
    (kept += separator) += parameter;
    separator = '&';
  }
  return kept;
}

}  // namespace backstop
