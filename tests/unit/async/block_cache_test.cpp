#include "proxy/async/block_cache.hpp"

#include <cstring>

#include "tests/unit/checks.hpp"

namespace backstop::test {
namespace {

class BlockCacheTest : public testing::Test {
 protected:
  static constexpr std::size_t most_bytes = 10'000;

  BlockCacheTest() { cache.reset(most_bytes); }
  ~BlockCacheTest() override { cache.reset(0); }

  BlockCache cache;
};

TEST_F(BlockCacheTest, ABlockIsUsedAgain) {
  void* block = cache.allocate(100);
  cache.release(block, 100);
  EXPECT_EQ(cache.bytes_kept(), 104);
  EXPECT_EQ(cache.allocate(104), block);
  EXPECT_EQ(cache.bytes_kept(), 0);
  cache.release(block, 104);
}

// ASan fails it if a block that is used again is too small, or if one is lost.
TEST_F(BlockCacheTest, EverySizeFitsAndItKeepsNoMoreThanItMay) {
  for (std::size_t size = 0; size < 5000; ++size) {
    cache.release(std::memset(cache.allocate(size), 1, size), size);
    ASSERT_LE(cache.bytes_kept(), most_bytes);
  }
}

}  // namespace
}  // namespace backstop::test
