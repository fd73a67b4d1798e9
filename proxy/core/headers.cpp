#include "proxy/core/headers.hpp"

#include <array>

#include "text/strings.hpp"

namespace backstop {
namespace {

constexpr std::size_t usual_field_count = 32;
constexpr std::size_t room_for_our_fields = 160;
constexpr std::string_view crlf = "\r\n";

constexpr std::array<std::string_view, 9> hop_by_hop{
    "connection", "keep-alive",        "proxy-connection", "proxy-authenticate", "proxy-authorization", "te",
    "trailer",    "transfer-encoding", "upgrade"};

constexpr auto token_bytes = [] {
  std::array<bool, 256> is_token{};
  for (char c = '!'; c <= '~'; ++c) is_token.at(c) = !contains(R"("(),/:;<=>?@[\]{})", {&c, 1});
  return is_token;
}();

constexpr bool is_token_byte(unsigned char c) { return token_bytes[c]; }
constexpr bool is_blank(char c) { return c == ' ' || c == '\t'; }

/// It has no branch, so that the compiler can take many bytes at a time.
unsigned count_control_bytes(std::string_view text) {
  unsigned count = 0;
  for (std::size_t start = 0; start < text.size(); start += 240) {
    unsigned char some = 0;  // as narrow as the bytes, for the same reason
    for (const unsigned char c : text.substr(start, 240))
      some = static_cast<unsigned char>(some + (((c < ' ') & (c != '\t')) | (c == 0x7F)));
    count += some;
  }
  return count;
}

}  // namespace

std::optional<Headers> Headers::parse(std::string_view lines) {
  Headers headers;
  headers.assign_with_room(lines);
  std::size_t line_ends = 0;
  for (std::size_t start = 0, end = 0; start < lines.size(); start = end) {
    std::size_t colon = start;
    for (const char* text = headers.lines_.c_str(); is_token_byte(text[colon]);) ++colon;
    if (colon == start || headers.lines_[colon] != ':') return std::nullopt;
    for (end = colon;;) {
      end = lines.find('\n', end) + 1;
      if (end == 0 || lines[end - crlf.size()] != '\r') return std::nullopt;
      ++line_ends;
      if (end == lines.size() || !is_blank(lines[end])) break;
      headers.lines_.replace(end - crlf.size(), crlf.size(), "  ");  // a value folded over two lines becomes one
    }
    headers.index_line(start, colon, end);
  }
  if (count_control_bytes(lines) != line_ends * crlf.size()) return std::nullopt;
  return headers;
}

Headers Headers::copy_to_edit() const {
  Headers copy;
  copy.assign_with_room(lines_);
  copy.entries_ = entries_;
  copy.tags_ = tags_;
  return copy;
}

void Headers::assign_with_room(std::string_view lines) {
  lines_.reserve(lines.size() + room_for_our_fields);
  lines_ = lines;
  entries_.reserve(usual_field_count);
}

inline void Headers::index_line(std::size_t start, std::size_t colon, std::size_t end) {
  std::size_t value_start = colon + 1;
  std::size_t value_end = end - crlf.size();
  while (is_blank(lines_[value_start])) ++value_start;
  while (value_end > value_start && is_blank(lines_[value_end - 1])) --value_end;
  const auto offset = [](std::size_t at) { return static_cast<std::uint32_t>(at); };
  const Tag tag = tag_of({&lines_[start], colon - start});
  entries_.push_back({offset(start), offset(colon), offset(value_start), offset(value_end), offset(end), tag});
  tags_[tag] = true;
}

void Headers::add(std::string_view name, std::string_view value) {
  const std::size_t start = lines_.size();
  lines_.append(name).append(": ").append(value).append(crlf);
  index_line(start, start + name.size(), lines_.size());
}

inline bool Headers::is_named(const Entry& entry, std::string_view name, Tag tag) const {
  return entry.tag == tag && iequals(field(entry).name, name);
}

void Headers::remove(std::string_view name, Tag tag) {
  std::erase_if(entries_, [&](const Entry& entry) { return is_named(entry, name, tag); });
}

std::optional<std::string_view> Headers::find(std::string_view name, Tag tag) const {
  for (const Entry& entry : entries_) {
    if (is_named(entry, name, tag)) return field(entry).value;
  }
  return std::nullopt;
}

void Headers::remove_hop_by_hop() {
  static const std::bitset<256> their_tags = [] {
    std::bitset<256> tags;
    for (const auto name : hop_by_hop) tags[tag_of(name)] = true;
    return tags;
  }();
  std::string named;
  std::erase_if(entries_, [&](const Entry& entry) {
    if (!their_tags[entry.tag]) return false;
    const Field each = field(entry);
    if (each.value != "keep-alive" && iequals(each.name, "connection")) named.append(each.value).append(",");
    return std::ranges::any_of(hop_by_hop, [&](std::string_view name) { return iequals(each.name, name); });
  });
  if (!named.empty()) remove_if([&](const Field& field) { return lists_token(named, field.name); });
}

void Headers::write_to(std::string& out) const {
  // Neighbouring lines go in one copy.
  std::size_t start = 0;
  std::size_t end = 0;
  for (const Entry& entry : entries_) {
    if (entry.start != end) {
      out.append(lines_, start, end - start);
      start = entry.start;
    }
    end = entry.end;
  }
  out.append(lines_, start, end - start);
}

}  // namespace backstop
