#include "proxy/async/block_cache.hpp"

#include <algorithm>
#include <cstdlib>
#include <new>
#include <utility>

#include "proxy/async/prefetch.hpp"

namespace backstop {
namespace {

#ifdef BACKSTOP_SANITIZED
constexpr std::size_t most_bytes_per_thread = 0;  // a kept block would hide a use after its end
#else
constexpr std::size_t most_bytes_per_thread = 2 * 1024 * 1024;
#endif

constexpr std::size_t most_prefetched = 1024;

// These are the sizes that glibc rounds up to anyway.
constexpr std::size_t class_of(std::size_t size) { return size / 16 + (size % 16 > 8 ? 1 : 0); }
constexpr std::size_t size_of(std::size_t size_class) { return size_class * 16 + 8; }

constinit thread_local BlockCache thread_cache;

}  // namespace

BlockCache::Use::Use() { thread_cache.reset(most_bytes_per_thread); }
BlockCache::Use::~Use() { thread_cache.reset(0); }

BlockCache& BlockCache::of_this_thread() { return thread_cache; }

void* BlockCache::allocate(std::size_t size) {
  if (const std::size_t size_class = class_of(size); size_class < by_size_.size()) {
    size = size_of(size_class);
    if (FreeBlock*& first = by_size_[size_class]) {
      bytes_ -= size;
      void* block = std::exchange(first, first->next);
      if (first != nullptr) prefetch(first, std::min(size, most_prefetched));
      return block;
    }
  }
  void* block = std::malloc(size);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

void BlockCache::release(void* block, std::size_t size) noexcept {
  const std::size_t size_class = class_of(size);
  if (block == nullptr || size_class >= by_size_.size() || size_of(size_class) > most_bytes_) return std::free(block);
  // Starting afresh makes room for the sizes that are in use now.
  if (bytes_ + size_of(size_class) > most_bytes_) reset(most_bytes_);
  bytes_ += size_of(size_class);
  by_size_[size_class] = new (block) FreeBlock{by_size_[size_class]};
}

void BlockCache::reset(std::size_t most_bytes) noexcept {
  for (FreeBlock*& first : by_size_) {
    while (first != nullptr) std::free(std::exchange(first, first->next));
  }
  bytes_ = 0;
  most_bytes_ = most_bytes;
}

}  // namespace backstop

#ifndef BACKSTOP_SANITIZED
void* operator new(std::size_t size) { return backstop::thread_cache.allocate(size); }
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t size) noexcept { backstop::thread_cache.release(block, size); }
#endif
