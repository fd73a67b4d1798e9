#include "text/json_view.hpp"

#include <fmt/format.h>

#include <bit>
#include <boost/endian/conversion.hpp>

#include "text/strings.hpp"

namespace backstop {
namespace {

/// Most strings are keys, which end before a call to memchr would have begun.
inline std::size_t find_quote(std::string_view text, std::size_t from) {
  constexpr std::uint64_t each = 0x0101010101010101;
  for (const std::size_t end = std::min(text.size(), from + 24); from + 8 <= end; from += 8) {
    const std::uint64_t word =
        boost::endian::load_little_u64(reinterpret_cast<const unsigned char*>(&text[from])) ^ ('"' * each);
    if (const std::uint64_t zeros = (word - each) & ~word & (0x80 * each); zeros != 0)
      return from + std::countr_zero(zeros) / 8;
  }
  return text.find('"', from);
}

// Each of these measures the value that starts the text, and gives 0 when it never ends.

std::size_t string_length(std::string_view text) {
  for (auto quote = find_quote(text, 1); quote != std::string_view::npos; quote = text.find('"', quote + 1)) {
    std::size_t backslashes = 0;
    while (text[quote - backslashes - 1] == '\\') ++backslashes;
    if (backslashes % 2 == 0) return quote + 1;
  }
  return 0;
}

std::size_t container_length(std::string_view text, std::size_t depth = 0) {
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') {
      const auto length = string_length(text.substr(i));
      if (length == 0) return 0;
      i += length - 1;
    } else if (c == '{' || c == '[') {
      ++depth;
    } else if ((c == '}' || c == ']') && --depth == 0) {
      return i + 1;
    }
  }
  return 0;
}

std::size_t literal_length(std::string_view text) {
  const auto ends = [](char c) { return c == ',' || c == '}' || c == ']' || is_space(c); };
  return static_cast<std::size_t>(std::ranges::find_if(text, ends) - text.begin());
}

}  // namespace

JsonView::JsonView(std::string_view text) : rest_(trim_start(text)) {
  if (rest_.starts_with(']') || rest_.starts_with('}') || rest_.starts_with(',')) rest_ = {};
}

JsonView JsonView::operator[](std::string_view key) const {
  if (!is_object()) return {};
  for (const auto& member : *this) {
    if (member.key == key) return member.value;
  }
  return {};
}

JsonView JsonView::member_near_an_end(std::string_view key) const {
  if (!is_object()) return {};
  if (const JsonItem first = *begin(); first.key == key) return first.value;

  // An unescaped "key": can only be a key. It is this object's own if the members after it run to the document's end.
  const std::string wanted = std::string(1, '"').append(key).append("\":");
  const auto at = rest_.rfind(wanted);
  if (at != std::string_view::npos && rest_[at - 1] != '\\') {
    const auto length = container_length(rest_.substr(at), 1);
    if (length > 0 && trim_start(rest_.substr(at + length)).empty()) return JsonView(rest_.substr(at + wanted.size()));
  }
  return (*this)[key];
}

JsonView JsonView::front() const { return is_array() ? (*begin()).value : JsonView{}; }

bool JsonView::is_set() const {
  if (is_object() || is_array()) return begin() != end();
  return exists() && !rest_.starts_with("null") && !rest_.starts_with("false") && !rest_.starts_with("\"\"");
}

std::string_view JsonView::raw() const {
  if (is_string()) return rest_.substr(0, string_length(rest_));
  return rest_.substr(0, is_object() || is_array() ? container_length(rest_) : literal_length(rest_));
}

std::string_view JsonView::text() const {
  const auto length = is_string() ? string_length(rest_) : 0;
  return length == 0 ? std::string_view{} : rest_.substr(1, length - 2);
}

std::optional<std::int64_t> JsonView::integer() const { return parse_number<std::int64_t>(raw()); }

JsonView::Iterator::Iterator(JsonView container) : keyed_(container.is_object()) {
  if (keyed_ || container.is_array()) read_item(container.rest_.substr(1));
}

JsonView::Iterator& JsonView::Iterator::operator++() {
  const auto text = trim_start(item_.value.rest_.substr(item_.value.raw().size()));
  item_ = {};
  if (text.starts_with(',')) read_item(text.substr(1));
  return *this;
}

void JsonView::Iterator::read_item(std::string_view text) {
  text = trim_start(text);
  if (keyed_) {
    const auto length = text.starts_with('"') ? string_length(text) : 0;
    if (length == 0) return;
    item_.key = text.substr(1, length - 2);
    text = trim_start(text.substr(length));
    if (!text.starts_with(':')) return;
    text.remove_prefix(1);
  }
  item_.value = JsonView(text);
}

std::string json_quote(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (is_control(c)) {
      quoted += fmt::format("\\u{:04x}", static_cast<int>(c));
      continue;
    }
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted += '"';
}

std::string splice(std::string_view document, std::string_view part, std::string_view replacement) {
  const auto offset = static_cast<std::size_t>(part.data() - document.data());
  return fmt::format("{}{}{}", document.substr(0, offset), replacement, document.substr(offset + part.size()));
}

}  // namespace backstop
