#pragma once

#include "proxy/settings/keys.hpp"

namespace backstop {

/// The keys that one mapping of the file may hold, each tied to what it sets.
class Mapping {
 public:
  template <class Target>
  Mapping& allow(const std::vector<Key<Target>>& keys, Target& target) {
    for (const Key<Target>& key : keys) {
      slots_.push_back({key.path, [&key, &target](const Value& value) { key.read(target, value); }});
    }
    return *this;
  }

  /// A key whose value is only noted, to be read once the keys beside it are known.
  Mapping& defer(std::string_view name, std::optional<Value>& noted);

  /// Names that start with "x-" are skipped, as a home for anchors.
  Mapping& skip_extensions();

  /// Reads every key, reports each unknown one with the nearest known, and notes where each was set.
  void read(const Value& mapping, const std::string& scope, KeyOrigins& origins) const;

 private:
  struct Slot {
    std::string_view path;
    std::function<void(const Value&)> read;
  };

  void read_section(const Value& section, const std::string& prefix, const std::string& scope,
                    KeyOrigins& origins) const;
  std::string advice_for_unknown(const std::string& prefix, const std::string& name) const;

  std::vector<Slot> slots_;
  bool skips_extensions_ = false;
};

}  // namespace backstop
