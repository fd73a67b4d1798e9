#include "proxy/async/background.hpp"

#include "tests/support/virtual_loop.hpp"
#include "tests/unit/checks.hpp"

namespace backstop::test {
namespace {

class AddressCache : public testing::Test {
 protected:
  using Cache = BackgroundValue<std::string>;

  /// The address or the error, and how long it took.
  std::string get() {
    const TimePoint began = now();
    const Cache::Latest latest = loop.run(cache->get());
    return latest.value.value_or(latest.error) + " after " + std::to_string((now() - began) / 1ms);
  }

  std::string look_up() {
    ++lookups;
    if (address.empty()) throw std::runtime_error("no such host");
    return address;
  }

  static Task<> later(Duration time, std::function<void()> job) {
    co_await sleep_for(time);
    job();
  }

  VirtualLoop loop;
  std::string address = "old";
  Duration lookup_time = 5ms;
  int lookups = 0;
  std::shared_ptr<Cache> cache = std::make_shared<Cache>(
      [this] { return look_up(); }, 30s, [this](const auto& job) { loop.spawn(later(lookup_time, job)); });
};

TEST_F(AddressCache, AnAddressServesForItsLifetimeAndNoLonger) {
  EXPECT_EQ(get(), "old after 5");
  address = "new";
  loop.pass(29s);
  EXPECT_EQ(get(), "old after 0");
  loop.pass(1s);
  EXPECT_EQ(get(), "new after 5");
}

TEST_F(AddressCache, CallsShareALookup) {
  auto other = cache->get();
  other.start();
  EXPECT_EQ(get(), "old after 5");
  EXPECT_EQ(other.result().value, "old");
  EXPECT_EQ(lookups, 1);
}

TEST_F(AddressCache, AnOldAddressOutlastsAFailureButNotTheNextSuccess) {
  get();
  cache->expire();
  address = "";
  EXPECT_EQ(get(), "old after 5");
  address = "new";
  EXPECT_EQ(get(), "new after 5");
}

TEST_F(AddressCache, ASlowLookupCostsOneSecondOnce) {
  get();
  loop.pass(1h);
  address = "new";
  lookup_time = 10s;
  EXPECT_EQ(get(), "old after 1000");
  EXPECT_EQ(get(), "old after 0");
  loop.pass(10s);
  EXPECT_EQ(get(), "new after 0");
}

TEST_F(AddressCache, TheFirstLookupIsWaitedForAndItsFailureIsNotKept) {
  address = "";
  lookup_time = 10s;
  EXPECT_EQ(get(), "no such host after 10000");
  address = "new";
  EXPECT_EQ(get(), "new after 10000");
}

}  // namespace
}  // namespace backstop::test
