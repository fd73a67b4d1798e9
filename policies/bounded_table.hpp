#pragma once

#include <cstdint>
#include <list>
#include <unordered_map>

namespace backstop {

/// A map from hashes that forgets its least recently used entry when it is full.
template <class Value>
class BoundedTable {
 public:
  explicit BoundedTable(std::size_t capacity) : capacity_(capacity) {}

  Value* find(std::uint64_t key) {
    const auto found = index_.find(key);
    if (found == index_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found->second);
    return &found->second->second;
  }

  Value& operator[](std::uint64_t key) {
    if (Value* value = find(key)) return *value;
    if (entries_.size() == capacity_) {
      index_.erase(entries_.back().first);
      entries_.pop_back();
    }
    entries_.emplace_front(key, Value{});
    index_.emplace(key, entries_.begin());
    return entries_.front().second;
  }

  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }
  std::size_t size() const { return entries_.size(); }

 private:
  using Entries = std::list<std::pair<std::uint64_t, Value>>;

  std::size_t capacity_;
  Entries entries_;  // the most recently used first
  std::unordered_map<std::uint64_t, typename Entries::iterator> index_;
};

}  // namespace backstop
