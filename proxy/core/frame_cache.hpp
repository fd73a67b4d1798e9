#pragma once

#include <cstddef>

/// Memory for coroutine frames. A call makes dozens, too many and too large for malloc's own cache, so each thread
/// keeps some of those that it has freed.
namespace backstop::frame_cache {

void* allocate(std::size_t size);
void release(void* frame, std::size_t size) noexcept;

}  // namespace backstop::frame_cache
