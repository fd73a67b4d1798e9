#include "policies/idempotency.hpp"

#include <stdexcept>

#include "text/strings.hpp"

namespace backstop {
namespace {

constexpr std::size_t longest_key = 255;

std::string unquote(std::string_view value) {
  if (value.size() < 2 || !value.starts_with('"') || !value.ends_with('"')) return std::string(value);
  std::string key;
  for (std::size_t i = 1; i + 1 < value.size(); ++i) {
    if (value[i] == '\\' && i + 2 < value.size()) ++i;
    key += value[i];
  }
  return key;
}

}  // namespace

std::string key_id(std::string_view hash) { return to_hex(hash.substr(0, key_id_length / 2)); }

std::optional<std::string> idempotency_key(std::optional<std::string_view> standard,
                                           std::optional<std::string_view> prefixed) {
  if (!standard && !prefixed) return std::nullopt;
  std::string key = unquote(standard ? *standard : *prefixed);
  if (prefixed && unquote(*prefixed) != key) {
    throw std::invalid_argument("Idempotency-Key and X-Idempotency-Key differ: send one of them");
  }
  if (key.empty() || key.size() > longest_key) {
    throw std::invalid_argument("an idempotency key has 1 to 255 characters: send a UUID, for example");
  }
  return key;
}

}  // namespace backstop
