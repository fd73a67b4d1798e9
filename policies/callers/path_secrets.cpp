#include "policies/callers/path_secrets.hpp"

#include <algorithm>

#include "text/strings.hpp"

namespace backstop {
namespace {

constexpr std::size_t shortest_secret = 20;
constexpr std::size_t shortest_part_of_one = 12;
constexpr std::size_t shown_of_a_secret = 4;

bool is_in_word(char c) { return is_letter(c) || is_digit(c); }
bool is_in_token(char c) { return is_in_word(c) || c == '-' || c == '_'; }

std::string_view leading(std::string_view text, bool (*belongs)(char)) {
  return {text.begin(), std::ranges::find_if_not(text, belongs)};
}

/// `token` begins with `word`, and goes on past the dashes that base64 may put in a secret.
bool begins_a_secret(std::string_view word, std::string_view token) {
  if (word.size() < shortest_part_of_one || std::ranges::none_of(word, is_digit)) return false;
  const bool has_capitals = std::ranges::any_of(word, [](char c) { return c >= 'A' && c <= 'Z'; });
  const bool has_small_letters = std::ranges::any_of(word, [](char c) { return c >= 'a' && c <= 'z'; });
  if (word.size() >= shortest_secret) return has_capitals || has_small_letters;
  return token.size() >= shortest_secret && has_capitals && has_small_letters;
}

}  // namespace

std::string without_secrets(std::string_view path) {
  std::string shown;
  for (std::string_view token; !path.empty();) {
    if (token.empty()) token = leading(path, is_in_token);
    const auto word = leading(token, is_in_word);
    std::size_t taken = std::max<std::size_t>(word.size(), 1);
    if (begins_a_secret(word, token)) {
      shown.append(word.substr(0, shown_of_a_secret)).append("...");
      taken = token.size();
    } else {
      shown += path.substr(0, taken);
    }
    path.remove_prefix(taken);
    token.remove_prefix(std::min(taken, token.size()));
  }
  return shown;
}

}  // namespace backstop
