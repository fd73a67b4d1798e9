#pragma once

#include <charconv>
#include <cstdint>
#include <cstring>
#include <string>

#include "proxy/telemetry/log.hpp"

namespace backstop::log {

/// One line of the log, as text or JSON. A field with an empty value is left out. A thread makes one at a time.
class Line {
 public:
  Line(Level level, std::string_view message);
  Line(const Line&) = delete;

  /// Whatever the value holds, it stays on its line and inside its field.
  void text(std::string_view name, std::string_view value) {
    if (value.empty()) return;
    begin_field(name);
    append_text(value);
  }

  /// For a value that is already written in the log's format.
  void verbatim(std::string_view name, std::string_view value) {
    if (value.empty()) return;
    begin_field(name);
    append(value);
  }

  void number(std::string_view name, std::int64_t value) {
    constexpr std::size_t most_digits = 20;
    begin_field(name);
    make_room(most_digits);
    end_ = std::to_chars(end_, limit_, value).ptr;
  }

  void flag(std::string_view name, bool is_set) { verbatim(name, is_set ? "true" : ""); }

  /// Gives the whole line, which lasts until the thread's next.
  std::string_view finish();

 private:
  void begin_field(std::string_view name) {
    is_json_ ? append(",\"") : append(" ");
    append(name);
    is_json_ ? append("\":") : append("=");
  }

  void append(std::string_view piece) {
    make_room(piece.size());
    std::memcpy(end_, piece.data(), piece.size());
    end_ += piece.size();
  }

  void make_room(std::size_t size) {
    if (size > static_cast<std::size_t>(limit_ - end_)) grow(size);
  }

  void append_text(std::string_view value);
  void grow(std::size_t size);

  const bool is_json_ = is_json();
  std::string& bytes_;
  char* end_ = bytes_.data();
  char* limit_ = end_ + bytes_.size();
};

void write(Line& line);

}  // namespace backstop::log
