#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace backstop {

constexpr char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

constexpr bool is_letter(char c) { return lower(c) >= 'a' && lower(c) <= 'z'; }
constexpr bool is_control(char c) { return static_cast<unsigned char>(c) < ' '; }
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Compares eight bytes at once, in any letter case.
inline bool iequal_words(const char* a, const char* b) {
  std::uint64_t first = 0;
  std::uint64_t second = 0;
  std::memcpy(&first, a, sizeof first);
  std::memcpy(&second, b, sizeof second);
  if (first == second) return true;

  constexpr std::uint64_t each = 0x0101010101010101;
  constexpr std::uint64_t case_bits = 0x20 * each;
  if (((first ^ second) & ~case_bits) != 0) return false;
  const std::uint64_t low = (first | case_bits) & (0x7F * each);
  const std::uint64_t letters = ((low + (0x80 - 'a') * each) ^ (low + (0x7F - 'z') * each)) & ~first & (0x80 * each);
  return ((first ^ second) & ~(letters >> 2U)) == 0;
}

inline bool iequals(std::string_view a, std::string_view b) {
  if (a.size() != b.size()) return false;
  if (a.size() < 8)
    return std::equal(a.begin(), a.end(), b.begin(), [](char x, char y) { return lower(x) == lower(y); });
  for (std::size_t at = 0; at + 8 < a.size(); at += 8) {
    if (!iequal_words(&a[at], &b[at])) return false;
  }
  return iequal_words(&a[a.size() - 8], &b[a.size() - 8]);
}

inline bool istarts_with(std::string_view text, std::string_view prefix) {
  return iequals(text.substr(0, prefix.size()), prefix);
}

constexpr bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// Whether any byte passes a test. It never stops early, so that the compiler can take many bytes at a time.
template <class Test>
constexpr bool has_byte(std::string_view text, Test test) {
  unsigned char found = 0;
  for (const unsigned char byte : text) found |= static_cast<unsigned char>(test(byte));
  return found != 0;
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

inline std::string without_final_slash(std::string url) { return url.erase(url.find_last_not_of('/') + 1); }

std::string to_lower(std::string_view text);

std::string joined(std::initializer_list<std::string_view> pieces);

constexpr bool is_space(char c) { return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t'); }

constexpr std::string_view trim_start(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  return text;
}

constexpr std::string_view trim(std::string_view text) {
  text = trim_start(text);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

/// False only if the text lacks the word. It looks for three of its bytes, several times faster than a search would,
/// and faster still if its first is rare.
bool may_contain(std::string_view text, std::string_view word);

/// The trimmed, non-empty parts between separators.
std::vector<std::string_view> split(std::string_view text, char separator);

/// Whether a comma-separated header value names `token`, in any letter case.
bool lists_token(std::string_view list, std::string_view token);

/// Whether the text holds any of these lower-case words, in any letter case.
bool mentions(std::string_view text, std::initializer_list<std::string_view> words);

/// Replaces control characters and bytes beyond ASCII with %XX, and cuts the text at `limit`.
std::string printable(std::string_view text, std::size_t limit = 256);

/// Text from outside as a message quotes it.
inline std::string in_quotes(std::string_view text) { return "'" + printable(text, 60) + "'"; }

std::string to_hex(std::string_view bytes);

std::string percent_decode(std::string_view text);

/// Escapes all but letters, digits, "-._~" and the characters in `kept`.
std::string percent_encode(std::string_view text, std::string_view kept = {});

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

/// Not every standard library has from_chars for a double.
template <>
std::optional<double> parse_number(std::string_view text);

}  // namespace backstop
