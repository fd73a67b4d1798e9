#pragma once

#include <cstdint>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>

namespace backstop {

/// Looks into JSON text where it lies. It allocates nothing, reads no further than the value asked for, and
/// gives back original bytes, so that a splice never respells a number. Whatever is missing or malformed
/// reads as an absent value.
class JsonView {
 public:
  class Iterator;

  JsonView() = default;
  explicit JsonView(std::string_view text);

  /// A member of an object. Keys are compared as they are written, without decoding escapes.
  JsonView operator[](std::string_view key) const;

  /// The same, for an object that fills its document, without reading a long member that stands before the key.
  JsonView member_near_an_end(std::string_view key) const;
  /// The first element of an array.
  JsonView front() const;

  /// The members of an object, or the elements of an array.
  Iterator begin() const;
  static std::default_sentinel_t end() { return {}; }

  bool exists() const { return !rest_.empty(); }
  bool is_object() const { return rest_.starts_with('{'); }
  bool is_array() const { return rest_.starts_with('['); }
  bool is_string() const { return rest_.starts_with('"'); }

  /// False when absent, null, false or empty.
  bool is_set() const;

  /// The value's own bytes.
  std::string_view raw() const;

  /// A string's bytes between its quotes, escapes left in.
  std::string_view text() const;

  std::optional<std::int64_t> integer() const;
  /// A string with its escapes decoded. Empty for any other value.
  std::string decoded() const;
  /// A string's bytes, or a number's, since vendors write a code either way.
  std::string_view label() const { return is_string() ? text() : is_set() && !is_object() && !is_array() ? raw() : ""; }

 private:
  std::string_view rest_;  // from the value's first byte to the end of the document
};

struct JsonItem {
  std::string_view key;  // empty in an array
  JsonView value;
};

class JsonView::Iterator {
 public:
  explicit Iterator(JsonView container);

  const JsonItem& operator*() const { return item_; }
  Iterator& operator++();
  bool operator==(std::default_sentinel_t /*end*/) const { return !item_.value.exists(); }

 private:
  void read_item(std::string_view text);

  bool keyed_;
  JsonItem item_;
};

inline JsonView::Iterator JsonView::begin() const { return Iterator(*this); }

/// `text` as a JSON string, quotes included.
std::string json_quote(std::string_view text);

/// `document` with `part`, which is a view into it, replaced.
std::string splice(std::string_view document, std::string_view part, std::string_view replacement);

}  // namespace backstop
