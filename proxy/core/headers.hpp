#pragma once

#include <bitset>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace backstop {

/// Header fields in their order and spelling, in one flat buffer. Views last until the next add() or set().
class Headers {
 public:
  struct Field {
    std::string_view name;
    std::string_view value;
  };

  /// A cheap hash of a name, the same in any letter case. Most lookups miss, and it tells so without a search.
  using Tag = std::uint8_t;

  static constexpr Tag tag_of(std::string_view name) {
    if (name.empty()) return 0;
    const auto letter = [&](std::size_t at) { return name[at] | ' '; };
    return static_cast<Tag>(name.size() * 37 + letter(0) * 11 + letter(name.size() * 3 / 4) * 53 +
                            letter(name.size() - 1));
  }

  /// From lines that each end in CRLF. Gives nothing if one is not a valid field.
  static std::optional<Headers> parse(std::string_view lines);

  /// A copy with room for the few fields that we add.
  Headers copy_to_edit() const;

  /// Neither part may hold a line break: pass text from outside through printable() first.
  void add(std::string_view name, std::string_view value);

  void set(std::string_view name, std::string_view value) {
    remove(name);
    add(name, value);
  }

  void remove(std::string_view name) {
    if (const Tag tag = tag_of(name); tags_[tag]) remove(name, tag);
  }

  template <class Predicate>
  void remove_if(Predicate is_unwanted) {
    std::erase_if(entries_, [&](const Entry& entry) { return is_unwanted(field(entry)); });
  }

  /// Removes the fields that describe one connection and not the message.
  void remove_hop_by_hop();

  std::optional<std::string_view> find(std::string_view name) const {
    const Tag tag = tag_of(name);
    return tags_[tag] ? find(name, tag) : std::nullopt;
  }

  std::string_view get(std::string_view name) const { return find(name).value_or(std::string_view{}); }

  std::size_t size() const { return entries_.size(); }
  Field operator[](std::size_t index) const { return field(entries_[index]); }

  /// Appends the fields as lines that end in CRLF.
  void write_to(std::string& out) const;
  std::size_t written_size_bound() const { return lines_.size(); }

 private:
  /// Offsets are into lines_.
  struct Entry {
    std::uint32_t start;
    std::uint32_t name_end;
    std::uint32_t value_start;
    std::uint32_t value_end;
    std::uint32_t end;
    Tag tag;
  };

  Field field(const Entry& entry) const {
    const char* text = lines_.data();
    return {{text + entry.start, text + entry.name_end}, {text + entry.value_start, text + entry.value_end}};
  }

  void assign_with_room(std::string_view lines);
  void index_line(std::size_t start, std::size_t colon, std::size_t end);
  bool is_named(const Entry& entry, std::string_view name, Tag tag) const;
  void remove(std::string_view name, Tag tag);
  std::optional<std::string_view> find(std::string_view name, Tag tag) const;

  std::string lines_;
  std::vector<Entry> entries_;
  std::bitset<256> tags_;
};

}  // namespace backstop
