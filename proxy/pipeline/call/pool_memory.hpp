#pragma once

#include <cstdint>
#include <mutex>
#include <optional>

#include "policies/bounded_table.hpp"

namespace backstop {

/// The id of the member that holds a stored object or a conversation, for all workers. Its keys are hashes.
class PoolMemory {
 public:
  std::optional<std::uint64_t> recall(std::uint64_t key) {
    const std::scoped_lock lock(mutex_);
    const std::uint64_t* member = members_.find(key);
    return member == nullptr ? std::nullopt : std::optional{*member};
  }

  void remember(std::uint64_t key, std::uint64_t member) {
    const std::scoped_lock lock(mutex_);
    members_[key] = member;
  }

 private:
  std::mutex mutex_;
  BoundedTable<std::uint64_t> members_{50'000};
};

}  // namespace backstop
