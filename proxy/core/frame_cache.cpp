#include "proxy/core/frame_cache.hpp"

#include <array>
#include <new>
#include <utility>

namespace backstop::frame_cache {
namespace {

constexpr std::size_t size_step = 32;
constexpr std::size_t largest_kept = 4096;

#ifdef BACKSTOP_SANITIZED
constexpr std::size_t most_bytes_kept = 0;  // a kept frame would hide a use after its end
#else
constexpr std::size_t most_bytes_kept = 1024 * 1024;
#endif

struct FreeFrame {
  FreeFrame* next;
};

struct Cache {
  ~Cache() {
    for (FreeFrame*& first : by_size) {
      while (first != nullptr) ::operator delete(std::exchange(first, first->next));
    }
    bytes = most_bytes_kept;  // so that a frame which outlives the cache is freed
  }

  std::array<FreeFrame*, largest_kept / size_step + 1> by_size{};
  std::size_t bytes = 0;
};

thread_local Cache cache;

std::size_t steps_in(std::size_t size) { return (size + size_step - 1) / size_step; }

}  // namespace

void* allocate(std::size_t size) {
  const std::size_t steps = steps_in(size);
  if (size > largest_kept || cache.by_size[steps] == nullptr) return ::operator new(steps* size_step);
  cache.bytes -= steps * size_step;
  return std::exchange(cache.by_size[steps], cache.by_size[steps]->next);
}

void release(void* frame, std::size_t size) noexcept {
  const std::size_t steps = steps_in(size);
  if (size > largest_kept || cache.bytes + size > most_bytes_kept) return ::operator delete(frame);
  cache.bytes += steps * size_step;
  FreeFrame*& first = cache.by_size[steps];
  first = new (frame) FreeFrame{first};
}

}  // namespace backstop::frame_cache
