#pragma once

#include <malloc.h>

#include "policies/text/duration.hpp"
#include "proxy/core/memory_lease.hpp"

namespace backstop {

/// Gives freed memory back to the system when a burst is over. Left alone, malloc keeps whatever lies under a live
/// block.
class MemoryReturn {
 public:
  /// Call it often.
  void check(TimePoint now) {
    const std::uint64_t leased = memory_pool.leased;
    peak_ = std::max(peak_, leased);
    if (leased > peak_ / 2 || peak_ - leased < 4 * mib) busy_at_ = now;
    if (now < busy_at_ + 1s) return;
#ifdef __GLIBC__
    ::malloc_trim(0);
#endif
    peak_ = leased;
  }

 private:
  std::uint64_t peak_ = 0;
  TimePoint busy_at_;
};

}  // namespace backstop
