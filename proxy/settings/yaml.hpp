#pragma once

#include <memory>
#include <string>
#include <vector>

namespace backstop {

/// Counted from 1.
struct Position {
  int line = 1;
  int column = 1;

  auto operator<=>(const Position&) const = default;  // NOLINT(modernize-use-nullptr): it takes <=> 0 for a pointer
};

/// A fault in a policy file, and its fix.
struct Diagnostic {
  Position at;
  std::string message;

  auto operator<=>(const Diagnostic&) const = default;  // NOLINT(modernize-use-nullptr): it takes <=> 0 for a pointer
};

/// A YAML value with aliases and merge keys resolved. Scalars stay text: each key decides how to read its own.
struct Node {
  enum Kind { null, scalar, list, map };

  struct Entry {
    std::string key;  // empty in a list
    Position at;
    std::shared_ptr<const Node> value;
  };

  Kind kind = null;
  Position at;
  std::string text;
  std::vector<Entry> entries;
  std::size_t weight = 1;  // how many values it holds with every alias spelt out

  const Entry* find(std::string_view key) const;
};

/// Gives a null node for an empty document, and for one that is not YAML. Faults are added to `diagnostics`.
std::shared_ptr<const Node> parse_yaml(std::string text, std::vector<Diagnostic>& diagnostics);

}  // namespace backstop
