#include "policies/callers/credentials.hpp"

#include "text/strings.hpp"

namespace backstop {
namespace {

bool is_credential_parameter(std::string_view parameter) {
  const std::string name = to_lower(percent_decode(before(parameter, '=')));
  return !contains(name, "page") &&
         (name.ends_with("key") || name.ends_with("token") || name.ends_with("secret") || name == "password");
}

/// Such as x-portkey-trace-id, but not x-trace-api-key.
bool names_one_send(std::string_view name) {
  const auto words = split(name, '-');
  if (mentions(name, {"api-key", "apikey"}) || lists_token("auth,authorization,secret,password", words.back()))
    return false;
  const auto is_passing = [](std::string_view word) {
    return lists_token(
        "trace,traceid,span,spanid,correlation,correlationid,requestid,timestamp,date,metadata,retry,attempt", word);
  };
  return mentions(name, {"request-id"}) || std::ranges::any_of(words, is_passing);
}

/// Who signed a request, where its Authorization is made anew for each send. Otherwise all of it.
std::string signer_of(std::string_view authorization) {
  const auto scheme = before(authorization, ' ');
  const auto parameters = after(authorization, ' ');
  if (lists_token("SharedKey,SharedKeyLite,AWS", scheme)) return std::string(before(parameters, ':'));
  std::string signer;
  if (mentions(parameters, {"signature=", "nonce="})) {
    for (const auto parameter : split(parameters, contains(parameters, ",") ? ',' : '&')) {
      const auto name = before(parameter, '=');
      // SigV4 has the day after the key's id.
      if (iequals(name, "credential")) signer += before(parameter, '/');
      if (lists_token("keyId,id,username,client_token,access_token,oauth_consumer_key,oauth_token", name))
        signer += parameter;
    }
  }
  return signer.empty() ? std::string(authorization) : signer;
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

std::string lasting_credential(std::string_view name, std::string_view value) {
  return identifies_caller(name) && !names_one_send(name) ? signer_of(value) : "";
}

std::string signing_keys_in(std::string_view value) {
  std::string keys;
  while (!value.empty()) {
    const auto parameter = value.substr(0, value.find_first_of(" ,;&"));
    value.remove_prefix(std::min(value.size(), parameter.size() + 1));
    const bool has_the_day = parameter.ends_with("_request") || parameter.ends_with("/request");  // as SigV4's has
    if (lists_token("keyid,credential", before(parameter, '=')) && !has_the_day) keys += parameter;
  }
  return keys;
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
    // Azure's functions and storage take their keys as `code` and `sig`.
    if (is_credential_parameter(parameter) || lists_token("jwt,auth,code,sig,signature", before(parameter, '=')))
      continue;
    (kept += separator) += parameter;
    separator = '&';
  }
  return kept;
}

}  // namespace backstop
