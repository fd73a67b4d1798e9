#pragma once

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

  void reserve(std::size_t bytes);

  /// Neither part may hold a line break: pass text from outside through printable() first.
  void add(std::string_view name, std::string_view value);
  void set(std::string_view name, std::string_view value);
  void remove(std::string_view name);

  template <class Predicate>
  void remove_if(Predicate is_unwanted) {
    std::erase_if(entries_, [&](const Entry& entry) { return is_unwanted(field(entry)); });
  }

  /// Removes the fields that describe one connection and not the message.
  void remove_hop_by_hop();

  std::optional<std::string_view> find(std::string_view name) const;
  std::string_view get(std::string_view name) const { return find(name).value_or(std::string_view{}); }

  std::size_t size() const { return entries_.size(); }
  Field operator[](std::size_t index) const { return field(entries_[index]); }

  /// Appends the fields as lines that end in CRLF.
  void write_to(std::string& out) const;
  std::size_t written_size_bound() const { return lines_.size(); }

 private:
  struct Entry {
    std::uint32_t offset;
    std::uint32_t name_size;
    std::uint32_t value_size;
  };

  static std::uint64_t size_bit(std::string_view name) { return std::uint64_t{1} << (name.size() % 64); }

  Field field(const Entry& entry) const {
    const char* line = lines_.data() + entry.offset;
    return {{line, entry.name_size}, {line + entry.name_size + 2, entry.value_size}};
  }

  std::string lines_;
  std::vector<Entry> entries_;
  std::uint64_t name_sizes_ = 0;  // most lookups miss, and this tells so without a search
};

}  // namespace backstop
