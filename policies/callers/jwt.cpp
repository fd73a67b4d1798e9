#include "policies/callers/jwt.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "policies/callers/header_roles.hpp"
#include "text/base64.hpp"
#include "text/json_view.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

constexpr std::size_t shortest_jwt_head = 12;  // {"alg":0} in base64

bool is_in_jwt(char c) { return is_letter(c) || is_digit(c) || c == '-' || c == '_' || c == '.' || c == '='; }

bool is_jwt(std::string_view word) {
  const auto head = before(word, '.');
  return head.size() >= shortest_jwt_head && std::ranges::count(word, '.') >= 2 &&
         JsonView(from_base64(head))["alg"].exists();
}

}  // namespace

std::string_view find_jwt(std::string_view value) {
  if (value.find('.', shortest_jwt_head) == std::string_view::npos) return {};
  while (!value.empty()) {
    std::string_view word(value.begin(), std::ranges::find_if_not(value, is_in_jwt));
    value.remove_prefix(std::min(value.size(), word.size() + 1));
    if (is_jwt(word)) return word;
    // After a cookie's name or any other prefix, by the base64 of {" and a letter.
    word.remove_prefix(std::min(word.size(), word.find("eyJ")));
    if (is_jwt(word)) return word;
  }
  return {};
}

std::string subject_of(std::string_view jwt) {
  const std::string payload = from_base64(before(after(jwt, '.'), '.'));
  const JsonView claims(payload);
  if (!claims["sub"].is_set()) return {};
  std::set<std::string> lasting;  // in an order of our own, since an issuer's may change
  for (const auto& [name, value] : claims) {
    if (!lists_token("iss,sub,aud", name) && !names_tenant(name)) continue;
    if (value.is_array()) {
      for (const auto& element : value) lasting.insert(fmt::format("{}={}", name, element.value.raw()));
    } else {
      lasting.insert(fmt::format("{}={}", name, value.raw()));
    }
  }
  return json_quote(fmt::format("{}", fmt::join(lasting, " ")));  // which no longer holds a line break
}

std::string lasting_claims_of(std::string_view jwt) {
  const std::string payload = from_base64(before(after(jwt, '.'), '.'));
  std::string lasting;
  for (const auto& [name, value] : JsonView(payload)) {
    if (lists_token("iss,aud,azp,appid,client_id,cid,api_key,kid,tid,oid", name) || names_tenant(name))
      lasting.append(name).append(value.raw());
  }
  return lasting;
}

}  // namespace backstop
