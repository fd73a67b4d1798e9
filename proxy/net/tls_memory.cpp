#include "proxy/net/tls_memory.hpp"

#include <malloc.h>
#include <openssl/crypto.h>

#include <cstdlib>

#include "policies/text/byte_size.hpp"
#include "proxy/async/block_cache.hpp"

namespace backstop {

namespace {

// OpenSSL takes a buffer for each record, and frees it at once so that an idle stream has none. From malloc, each would
// be a different, cold one.
constexpr std::size_t smallest_record_buffer = 16 * kib;
constexpr std::size_t record_buffer = 17 * kib;

void* allocate(std::size_t size, const char* /*file*/, int /*line*/) {
  if (size < smallest_record_buffer || size > record_buffer) return std::malloc(size);
  void* spare = BlockCache::of_this_thread().take_spare();
  return spare != nullptr ? spare : std::malloc(record_buffer);
}

void* reallocate(void* block, std::size_t size, const char* /*file*/, int /*line*/) {
  return std::realloc(block, size);
}

void release(void* block, const char* /*file*/, int /*line*/) {
  const std::size_t size = ::malloc_usable_size(block);
  if (size < record_buffer || size > record_buffer + kib) return std::free(block);
  BlockCache::of_this_thread().keep_spare(block);
}

}  // namespace

void set_up_tls_memory() {
  CRYPTO_set_mem_functions(allocate, reallocate, release);
  OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);
}

}  // namespace backstop
