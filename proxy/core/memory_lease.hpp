#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

#include "proxy/core/limits.hpp"

namespace backstop {

/// What memory is asked for. Each value is how many sixteenths of the pool may then be in use, so that what can do
/// without leaves room for new calls, and those leave room for the calls under way to finish.
enum class Need { spares_disk = 4, optional = 8, new_call = 13, waiting_call = 14, essential = 16 };

/// Bounds the memory that all calls and connections hold together: limits.memory.
struct MemoryPool {
  std::atomic<std::uint64_t> capacity = Limits().memory;
  std::atomic<std::uint64_t> leased = 0;
  std::atomic<std::uint64_t> peak = 0;  // roughly, since freed memory was last given back

  /// `bytes` may wrap around, to take some away.
  std::uint64_t add(std::uint64_t bytes) {
    const std::uint64_t total = leased += bytes;
    if (total > peak.load(std::memory_order_relaxed)) peak.store(total, std::memory_order_relaxed);
    return total;
  }

  std::uint64_t share_for(Need need) const { return capacity / 16 * static_cast<std::uint64_t>(need); }
  bool has_room_for(Need need) const { return leased <= share_for(need); }

  /// How much to move at once. A reader that stalls keeps a piece, so pieces shrink as the pool fills.
  std::size_t piece_size() const {
    const std::uint64_t used = leased.load(std::memory_order_relaxed);
    const std::uint64_t all = capacity.load(std::memory_order_relaxed);
    return used < all / 8 ? 64 * kib : used < all / 4 ? 16 * kib : 4 * kib;
  }
};

inline constinit MemoryPool memory_pool;

/// A share of the pool. Keep it beside the bytes that it stands for, and move it with them.
class MemoryLease {
 public:
  MemoryLease() = default;
  explicit MemoryLease(std::uint64_t bytes) { hold(bytes); }
  MemoryLease(MemoryLease&& other) noexcept : held_(std::exchange(other.held_, 0)) {}
  MemoryLease& operator=(MemoryLease&& other) noexcept {
    release();
    held_ = std::exchange(other.held_, 0);
    return *this;
  }
  ~MemoryLease() { release(); }

  /// Grows the share to `bytes`, if the pool has them for that need.
  bool cover(std::uint64_t bytes, Need need) {
    if (bytes <= held_ || bytes <= uncounted) return true;
    const std::uint64_t more = bytes - held_;
    if (memory_pool.add(more) > memory_pool.share_for(need)) {
      memory_pool.leased -= more;
      return false;
    }
    held_ = bytes;
    return true;
  }

  /// Sets the share, whatever the pool has: for bytes that are there already. Others then get less.
  void hold(std::uint64_t bytes) {
    if (bytes <= uncounted) bytes = 0;
    if (bytes != held_) memory_pool.add(bytes - std::exchange(held_, bytes));
  }

  void release() { hold(0); }

 private:
  static constexpr std::uint64_t uncounted = 2 * kib;  // a call's own share allows for a few of these

  std::uint64_t held_ = 0;
};

}  // namespace backstop
