#include "proxy/net/event_loop.hpp"
#include "proxy/store/redis/redis_store.hpp"
#include "proxy/store/stores.hpp"
#include "tests/unit/checks.hpp"
#include "tests/unit/scratch_folder.hpp"
#include "tests/unit/store/redis_server.hpp"

namespace backstop::test {
namespace {

using enum KeyState;

constexpr Duration lease = 2s;

Task<> nap(Duration time) { co_await sleep_for(time); }

Claim claim_of(std::int64_t owner, ResendRights rights = {}, Duration ttl = 1h) {
  return {std::string("k\0y", 3), "fingerprint", owner, ttl, rights, "context " + std::to_string(owner)};
}

std::string text_of(const KeyRecord& record) { return record.bytes->text(0, record.bytes->size()); }

/// What every store must do.
class StoreContract : public ::testing::TestWithParam<std::string> {
 protected:
  StoreContract() {
    if (GetParam() == "redis") loop.run(redis.emplace().until_listening());
    store = open();
  }

  std::unique_ptr<Store> open() const {
    if (redis) return std::make_unique<RedisStore>(redis->address, nullptr, lease);
    return GetParam() == "sqlite" ? sqlite_store(folder.path, 64 * mib) : memory_store(64 * mib);
  }

  Lookup claim(const Claim& wanted) { return loop.run(store->claim(wanted)); }
  void finish(const Claim& held, KeyState state, std::string bytes = {}) {
    ASSERT_TRUE(loop.run(store->finish(held, state, Spool::of(std::move(bytes)))));
    store->forget(held);
  }
  /// forget() has no reply, so this waits until it shows.
  void abandon(const Claim& held) {
    store->forget(held);
    for (int tries = 0; tries < 1000 && loop.run(store->read(held.key, 0)).record.state == running; ++tries)
      loop.run(nap(5ms));
  }

  EventLoop loop;
  ScratchFolder folder;
  std::optional<RedisServer> redis;
  std::unique_ptr<Store> store;
};

TEST_P(StoreContract, OnlyTheFirstClaimWins) {
  EXPECT_EQ(claim(claim_of(1)).result, Lookup::claimed);
  const Lookup second = claim(claim_of(2, {.repeatable = true}));
  EXPECT_EQ(second.result, Lookup::found);
  EXPECT_EQ(second.record.state, running);
  EXPECT_EQ(second.record.owner, 1);
  EXPECT_EQ(second.record.fingerprint, "fingerprint");
  EXPECT_EQ(second.record.context, "context 1");
}

TEST_P(StoreContract, AnAnswerComesBackByteForByte) {
  const std::string answer = std::string("\0\xff\r\n", 4) + std::string(3 * mib, 'x');
  claim(claim_of(1));
  finish(claim_of(1), answered, answer);
  const KeyRecord record = claim(claim_of(2)).record;
  EXPECT_EQ(record.state, answered);
  EXPECT_TRUE(text_of(record) == answer);
}

TEST_P(StoreContract, AReleasedKeyIsFree) {
  claim(claim_of(1));
  loop.run(store->release(claim_of(1)));
  EXPECT_EQ(claim(claim_of(2)).result, Lookup::claimed);
}

TEST_P(StoreContract, AnAbandonedKeyRunsAfreshOnlyWithTheRightAndTheSameRequest) {
  claim(claim_of(1));
  abandon(claim_of(1));
  EXPECT_EQ(claim(claim_of(2)).record.state, abandoned);
  Claim other_request = claim_of(3, {.repeatable = true});
  other_request.fingerprint = "other";
  EXPECT_EQ(claim(other_request).result, Lookup::found);
  EXPECT_EQ(claim(claim_of(4, {.upstream_honors_keys = true})).result, Lookup::claimed);
}

TEST_P(StoreContract, AnAnswerTooLargeRunsAfreshOnlyIfRepeatable) {
  claim(claim_of(1));
  finish(claim_of(1), too_large);
  EXPECT_EQ(claim(claim_of(2, {.upstream_honors_keys = true})).record.state, too_large);
  EXPECT_EQ(claim(claim_of(3, {.repeatable = true})).result, Lookup::claimed);
}

TEST_P(StoreContract, AFormerOwnerCanNeitherOverwriteNorRelease) {
  claim(claim_of(1));
  abandon(claim_of(1));
  claim(claim_of(2, {.repeatable = true}));
  finish(claim_of(2), answered, "newer");
  finish(claim_of(1), answered, "stale");
  loop.run(store->release(claim_of(1)));
  const KeyRecord record = claim(claim_of(3)).record;
  EXPECT_EQ(text_of(record), "newer");
  EXPECT_EQ(record.context, "context 2");
}

TEST_P(StoreContract, AClaimOutlivesItsTtlAndLeaseButAnAnswerDoesNot) {
  const Claim brief = claim_of(1, {}, 20ms);
  claim(brief);
  loop.run(nap(redis ? lease + 500ms : 50ms));
  const Lookup held = claim(claim_of(2));
  EXPECT_EQ(held.result, Lookup::found);
  EXPECT_EQ(held.record.state, running);
  finish(brief, answered, "gone soon");
  loop.run(nap(50ms));
  EXPECT_EQ(claim(claim_of(3)).result, Lookup::claimed);
}

TEST_P(StoreContract, TalliesAddUpHoweverOftenAndLateEachIsTold) {
  const auto add_up = [&](const char* name, std::int64_t writer, Spent spent) {
    return loop.run(store->add_up({name, writer, spent, 1h}));
  };
  EXPECT_EQ(add_up("a", 1, {}), Spent{});
  EXPECT_EQ(add_up("a", 1, {2, 5'000'000'000, 0.25}), (Spent{2, 5'000'000'000, 0.25}));
  EXPECT_EQ(add_up("a", 2, {1, 1, 0.5}), (Spent{3, 5'000'000'001, 0.75}));
  EXPECT_EQ(add_up("a", 2, {1, 1, 0.5}), (Spent{3, 5'000'000'001, 0.75}));
  EXPECT_EQ(add_up("a", 1, {1, 7, 0.125}), (Spent{3, 5'000'000'001, 0.75}));
  EXPECT_EQ(add_up("b", 1, {}), Spent{});
}

/// What a store must do that several processes share.
using SharedStoreContract = StoreContract;

TEST_P(SharedStoreContract, AnotherProcessFollowsAStreamWithoutGaps) {
  claim(claim_of(1));
  store->append(claim_of(1), 0, "ab");
  store->append(claim_of(1), 2, "cd");
  store->append(claim_of(1), 6, "after a lost piece");
  loop.run(store->read(claim_of(1).key, 0));
  const auto other = open();
  EXPECT_EQ(text_of(loop.run(other->read(claim_of(1).key, 0)).record), "abcd");
  EXPECT_EQ(text_of(loop.run(other->read(claim_of(1).key, 2)).record), "cd");
}

TEST_P(SharedStoreContract, AClaimIsAbandonedWhenItsProcessIsGone) {
  claim(claim_of(1));
  store.reset();
  store = open();
  if (redis) loop.run(nap(lease + 100ms));
  EXPECT_EQ(claim(claim_of(2)).record.state, abandoned);
}

const auto by_name = [](const auto& each) { return each.param; };
INSTANTIATE_TEST_SUITE_P(, StoreContract, ::testing::Values("memory", "sqlite", "redis"), by_name);
INSTANTIATE_TEST_SUITE_P(, SharedStoreContract, ::testing::Values("sqlite", "redis"), by_name);

}  // namespace
}  // namespace backstop::test
