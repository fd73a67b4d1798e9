#pragma once

#include <cstddef>

namespace backstop {

/// Starts to load memory into the processor's cache. Other calls evict a call's memory while it waits, and its lines
/// come back far sooner together than one by one. The address need not be valid.
[[gnu::always_inline]] inline void prefetch(const void* start, std::size_t size) {
  constexpr std::size_t cache_line = 64;
  for (std::size_t at = 0; at < size; at += cache_line) __builtin_prefetch(static_cast<const char*>(start) + at);
}

}  // namespace backstop
