#include "policies/credentials.hpp"

#include <array>

#include "policies/text.hpp"

namespace backstop {
namespace {

bool is_credential_parameter(std::string_view parameter) {
  return lists_token("key,api_key,api-key,apikey,access_token", percent_decode(before(parameter, '=')));
}

bool mentions(std::string_view name, std::initializer_list<std::string_view> words) {
  const std::string lowered = to_lower(name);
  return std::ranges::any_of(words, [&](std::string_view word) { return contains(lowered, word); });
}

}  // namespace

bool is_credential_header(std::string_view name) {
  return mentions(name, {"authorization", "api-key", "apikey", "api_key", "api-token", "auth-token", "auth-key",
                         "access-token", "private-token", "subscription-key", "client-secret"});
}

bool may_hold_secret(std::string_view name) {
  return !mentions(name, {"idempotency"}) &&
         mentions(name, {"auth", "key", "token", "secret", "cookie", "password", "credential", "signature"});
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
