#pragma once

#include <malloc.h>

#include "proxy/core/memory_lease.hpp"

namespace backstop {

/// Gives freed memory back to the system when a burst is over. Left alone, malloc keeps whatever lies under a live
/// block. Call it every few seconds.
inline void return_freed_memory() {
  const std::uint64_t leased = memory_pool.leased;
  const std::uint64_t peak = memory_pool.peak;
  if (leased > peak / 2 || peak - leased < 4 * mib) return;
#ifdef __GLIBC__
  ::malloc_trim(0);
#endif
  memory_pool.peak = leased;
}

}  // namespace backstop
