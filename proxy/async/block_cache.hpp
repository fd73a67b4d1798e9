#pragma once

#include <array>
#include <cstddef>

namespace backstop {

/// Keeps freed blocks of memory for their next use. A call takes dozens, for coroutine frames and heads, which are too
/// many and too large for malloc's own cache. Every block comes from malloc, so free() may take it too.
///
/// It has no destructor, since a thread may free things until its very end.
class BlockCache {
 public:
  /// Lets the calling thread's cache keep blocks while it lives.
  class Use {
   public:
    Use();
    Use(const Use&) = delete;
    ~Use();
  };

  /// It also serves `new` and `delete`, except in a sanitized build.
  static BlockCache& of_this_thread();

  void* allocate(std::size_t size);
  void release(void* block, std::size_t size) noexcept;

  /// Frees what it holds, and from now on keeps no more than this.
  void reset(std::size_t most_bytes) noexcept;
  std::size_t bytes_kept() const { return bytes_; }

 private:
  struct FreeBlock {
    FreeBlock* next;
  };

  std::array<FreeBlock*, 256> by_size_{};
  std::size_t bytes_ = 0;
  std::size_t most_bytes_ = 0;
};

}  // namespace backstop
