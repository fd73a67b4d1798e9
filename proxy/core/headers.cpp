#include "proxy/core/headers.hpp"

#include <array>

#include "policies/text.hpp"

namespace backstop {
namespace {

constexpr std::size_t usual_field_count = 32;
constexpr std::size_t punctuation = std::string_view(": \r\n").size();

constexpr std::array<std::string_view, 9> hop_by_hop{
    "connection", "keep-alive",        "proxy-connection", "proxy-authenticate", "proxy-authorization", "te",
    "trailer",    "transfer-encoding", "upgrade",
};

}  // namespace

void Headers::reserve(std::size_t bytes) {
  lines_.reserve(bytes);
  entries_.reserve(usual_field_count);
}

void Headers::add(std::string_view name, std::string_view value) {
  entries_.push_back({static_cast<std::uint32_t>(lines_.size()), static_cast<std::uint32_t>(name.size()),
                      static_cast<std::uint32_t>(value.size())});
  lines_.append(name).append(": ").append(value).append("\r\n");
  name_sizes_ |= size_bit(name);
}

void Headers::set(std::string_view name, std::string_view value) {
  remove(name);
  add(name, value);
}

void Headers::remove(std::string_view name) {
  if ((name_sizes_ & size_bit(name)) == 0) return;
  remove_if([&](const Field& field) { return iequals(field.name, name); });
}

void Headers::remove_hop_by_hop() {
  std::string named;
  for (const Entry& entry : entries_) {
    const auto [name, value] = field(entry);
    if (iequals(name, "connection") && !iequals(value, "keep-alive")) named.append(value).append(",");
  }
  remove_if([&](const Field& field) {
    return std::ranges::any_of(hop_by_hop, [&](std::string_view name) { return iequals(field.name, name); }) ||
           (!named.empty() && lists_token(named, field.name));
  });
}

std::optional<std::string_view> Headers::find(std::string_view name) const {
  if ((name_sizes_ & size_bit(name)) == 0) return std::nullopt;
  for (const Entry& entry : entries_) {
    if (entry.name_size == name.size() && iequals(field(entry).name, name)) return field(entry).value;
  }
  return std::nullopt;
}

void Headers::write_to(std::string& out) const {
  // Neighbouring lines go in one copy.
  std::size_t start = 0;
  std::size_t end = 0;
  for (const Entry& entry : entries_) {
    if (entry.offset != end) {
      out.append(lines_, start, end - start);
      start = entry.offset;
    }
    end = entry.offset + entry.name_size + entry.value_size + punctuation;
  }
  out.append(lines_, start, end - start);
}

}  // namespace backstop
