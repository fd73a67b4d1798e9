#pragma once

#include <algorithm>
#include <charconv>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace backstop {

constexpr char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

constexpr bool iequals(std::string_view a, std::string_view b) {
  return a.size() == b.size() &&
         std::equal(a.begin(), a.end(), b.begin(), [](char x, char y) { return lower(x) == lower(y); });
}

constexpr bool istarts_with(std::string_view text, std::string_view prefix) {
  return iequals(text.substr(0, prefix.size()), prefix);
}

constexpr bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// The text up to the first `mark`, or all of it.
constexpr std::string_view before(std::string_view text, char mark) { return text.substr(0, text.find(mark)); }

/// The text that follows the first `mark`, or none of it.
constexpr std::string_view after(std::string_view text, char mark) {
  const auto at = text.find(mark);
  return at == std::string_view::npos ? std::string_view{} : text.substr(at + 1);
}

constexpr std::string_view without_byte_order_mark(std::string_view text) {
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

std::string to_lower(std::string_view text);
std::string_view trim(std::string_view text);

/// The trimmed, non-empty parts between separators.
std::vector<std::string_view> split(std::string_view text, char separator);

/// Whether a comma-separated header value names `token`, in any letter case.
bool lists_token(std::string_view list, std::string_view token);

/// Replaces control characters and bytes beyond ASCII with %XX, and cuts the text at `limit`.
std::string printable(std::string_view text, std::size_t limit = 256);

/// Text from outside as a message quotes it.
inline std::string in_quotes(std::string_view text) { return "'" + printable(text, 60) + "'"; }

std::string to_hex(std::string_view bytes);

std::string percent_decode(std::string_view text);

/// The candidate that `word` is most likely a misspelling of.
std::string_view nearest(std::string_view word, std::span<const std::string_view> candidates);

/// A decimal number that fills the whole text.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  return error == std::errc{} && stop == end ? std::optional{value} : std::nullopt;
}

}  // namespace backstop
