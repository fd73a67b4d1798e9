#include "text/strings.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <cstdlib>
#include <numeric>

namespace backstop {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = diagonal + (lower(c) == lower(b[j - 1]) ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string to_lower(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), lower);
  return result;
}

std::string joined(std::initializer_list<std::string_view> pieces) {
  std::size_t size = 0;
  for (const auto piece : pieces) size += piece.size();
  std::string text(size, '\0');
  for (auto out = text.begin(); const auto piece : pieces) out = std::ranges::copy(piece, out).out;
  return text;
}

bool may_contain(std::string_view text, std::string_view word) {
  const std::size_t middle = word.size() / 2;
  const std::size_t last = word.size() - 1;
  const std::array wanted{word[0], word[middle], word[last]};
  constexpr std::size_t window = 512;
  for (auto at = text.find(word[0]); at != std::string_view::npos; at = text.find(word[0], at + window)) {
    const auto part = text.substr(at, window + last);
    unsigned char found = 0;
    // With no branch, the compiler takes many bytes at a time.
    for (std::size_t i = 0; i + last < part.size(); ++i) {
      const auto differences = static_cast<unsigned char>((part[i] ^ wanted[0]) | (part[i + middle] ^ wanted[1]) |
                                                          (part[i + last] ^ wanted[2]));
      found |= static_cast<unsigned char>(differences == 0);
    }
    if (found != 0) return true;
  }
  return false;
}

template <>
std::optional<double> parse_number(std::string_view text) {
  // strtod would take spaces, a plus and hexadecimal too.
  if (text.empty() || text.starts_with('+') || text.find_first_not_of("0123456789.eE+-") != std::string_view::npos)
    return std::nullopt;
  const std::string digits(text);
  char* stop = nullptr;
  const double value = std::strtod(digits.c_str(), &stop);
  return *stop == 0 && std::isfinite(value) ? std::optional{value} : std::nullopt;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (; !text.empty(); text = after(text, separator)) {
    if (const auto part = trim(before(text, separator)); !part.empty()) parts.push_back(part);
  }
  return parts;
}

bool lists_token(std::string_view list, std::string_view token) {
  for (; !list.empty(); list = after(list, ',')) {
    if (iequals(trim(before(list, ',')), token)) return true;
  }
  return false;
}

bool mentions(std::string_view text, std::initializer_list<std::string_view> words) {
  const std::string lowered = to_lower(text);
  return std::ranges::any_of(words, [&](std::string_view word) { return contains(lowered, word); });
}

std::string printable(std::string_view text, std::size_t limit) {
  const auto is_odd = [](unsigned char c) { return (c < ' ') | (c > '~'); };
  if (text.size() <= limit && !has_byte(text, is_odd)) return std::string(text);
  std::string result;
  for (const char c : text.substr(0, limit)) {
    result += is_odd(c) ? fmt::format("%{:02X}", static_cast<unsigned char>(c)) : std::string(1, c);
  }
  return text.size() > limit ? result + "..." : result;
}

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string hex(2 * bytes.size(), '0');
  for (auto out = hex.begin(); const unsigned char byte : bytes) {
    *out++ = digits[byte >> 4U];
    *out++ = digits[byte & 15U];
  }
  return hex;
}

std::string percent_decode(std::string_view text) {
  std::string result;
  for (auto mark = text.find('%'); mark != std::string_view::npos; mark = text.find('%')) {
    unsigned char byte = 0;
    const char* digits = text.data() + mark + 1;
    const bool escaped = mark + 2 < text.size() && std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    result.append(text.substr(0, mark)) += escaped ? static_cast<char>(byte) : '%';
    text.remove_prefix(mark + (escaped ? 3 : 1));
  }
  result += text;
  return result;
}

std::string percent_encode(std::string_view text, std::string_view kept) {
  std::string result;
  result.reserve(text.size());
  for (const char c : text) {
    if (is_letter(c) || is_digit(c) || contains("-._~", {&c, 1}) || contains(kept, {&c, 1})) {
      result += c;
    } else {
      result += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return result;
}

std::string_view nearest(std::string_view word, std::span<const std::string_view> candidates) {
  // A word that is part of a candidate ("attempts") is closer than its edit distance says.
  const auto distance = [word = word.substr(0, 64)](std::string_view candidate) {
    return std::pair{word.size() < 4 || !contains(candidate, word), edit_distance(word, candidate)};
  };
  return candidates.empty() ? std::string_view{} : *std::ranges::min_element(candidates, {}, distance);
}

}  // namespace backstop
