#pragma once

#include <string_view>
#include <utility>

namespace backstop {

/// Follows JSON text a piece at a time, only to tell whether it stops inside an object or an array.
class JsonNesting {
 public:
  void add(std::string_view piece) {
    for (const char c : piece) {
      if (std::exchange(is_escaped_, false)) continue;
      if (c == '"') in_string_ = !in_string_;
      if (in_string_) {
        is_escaped_ = c == '\\';
      } else if (c == '{' || c == '[') {
        ++depth_;
      } else if (c == '}' || c == ']') {
        --depth_;
      }
    }
  }

  bool is_open() const { return depth_ > 0; }

 private:
  long depth_ = 0;
  bool in_string_ = false;
  bool is_escaped_ = false;
};

}  // namespace backstop
