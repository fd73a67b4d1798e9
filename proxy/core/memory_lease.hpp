#pragma once

#include <atomic>

#include "policies/text/byte_size.hpp"

namespace backstop {

/// Bounds the memory that all calls together hold for one purpose.
struct MemoryPool {
  std::uint64_t capacity;
  std::atomic<std::uint64_t> leased = 0;
};

inline constinit MemoryPool request_memory{64 * mib};  // beyond it, bodies go to spool files
inline constinit MemoryPool answer_memory{256 * mib};  // beyond it, answers are relayed and not kept

/// One holder's share of a pool.
class MemoryLease {
 public:
  explicit MemoryLease(MemoryPool& pool) : pool_(pool) {}
  MemoryLease(const MemoryLease&) = delete;
  ~MemoryLease() { release(); }

  /// Grows the share to `bytes`, if the pool has them. A little is always granted, so that large calls cannot
  /// starve small ones; the limit on connections bounds that.
  bool cover(std::uint64_t bytes) {
    if (bytes <= std::max(held_, always_granted)) return true;
    const std::uint64_t more = bytes - held_;
    if (pool_.leased.fetch_add(more) + more > pool_.capacity) {
      pool_.leased -= more;
      return false;
    }
    held_ = bytes;
    return true;
  }

  void release() {
    if (held_ != 0) pool_.leased -= held_;
    held_ = 0;
  }

 private:
  static constexpr std::uint64_t always_granted = 64 * kib;

  MemoryPool& pool_;
  std::uint64_t held_ = 0;
};

}  // namespace backstop
