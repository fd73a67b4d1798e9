#pragma once

#include <atomic>
#include <map>

#include "proxy/core/store.hpp"
#include "proxy/net/event_loop.hpp"
#include "proxy/store/redis/redis_cooldowns.hpp"
#include "proxy/store/redis/redis_evictions.hpp"

namespace backstop {

/// The store that replicas share, on a thread of its own. It connects in the background, and again whenever it must.
class RedisStore final : public Store {
 public:
  /// `listener` hears of other replicas' cool-downs, on that thread. A claim that is not renewed for `lease` is
  /// abandoned.
  explicit RedisStore(const RedisAddress& address, CooldownListener listener = {}, Duration lease = 6s);

  Task<Lookup> claim(const Claim& claim) override;
  Task<Lookup> read(const std::string& key, std::uint64_t offset) override;
  void append(const Claim& claim, std::uint64_t offset, std::string_view bytes) override;
  Task<bool> finish(const Claim& claim, KeyState state, SharedBytes bytes) override;
  Task<bool> release(const Claim& claim) override;
  void forget(const Claim& claim) override;
  Task<std::optional<Spent>> add_up(const Tally& tally) override;
  Task<> refresh_usage() override;
  StoreUsage usage() override { return {up_ && (may_evict_ || now() >= refuses_until_.load())}; }

  void announce_cooldown(std::uint64_t key, Duration hint);
  void use(RedisCredentials credentials);

  /// Whether side effects go on though Redis evicts.
  void allow_eviction(bool allowed) { may_evict_ = allowed; }

 private:
  struct Held {
    Claim claim;
    std::uint64_t appended = 0;
  };

  /// Runs what `start` makes on our own thread, to its end.
  template <class Start>
  auto on_own_thread(Start start);
  Task<RedisReply> operate(std::string_view operation, const Claim& claim, RedisCommand arguments = {});
  Task<Lookup> look_up(Claim claim, RedisReply reply, std::uint64_t offset, Lookup::Result if_empty);
  Task<Lookup> run_read(std::string key, std::uint64_t offset);
  Task<> run_append(Claim claim, std::uint64_t offset, SharedBytes bytes);
  Task<bool> run_finish(Claim claim, KeyState state, SharedBytes bytes);
  Task<bool> settle(std::string_view operation, Claim claim, RedisCommand arguments);
  std::vector<std::string> lease_terms(const Claim& claim) const;
  Task<> run(RedisAddress address, CooldownListener listener);
  Task<> renew_claims();
  Task<> check_health();
  Task<> probe();
  Task<bool> probe_if_stale();
  Task<Lookup> run_claim(Claim claim);
  Task<std::string> doubt_about(const Claim& claim);

  Duration lease_;
  std::atomic<bool> up_ = true;
  std::atomic<bool> may_evict_ = false;
  std::atomic<TimePoint> refuses_until_;  // side effects, after an eviction
  // These belong to thread_.
  RedisClient* client_ = nullptr;
  RedisCooldowns* cooldowns_ = nullptr;
  RedisEvictions* evictions_ = nullptr;
  std::map<std::int64_t, Held> held_;
  std::uint64_t bytes_being_appended_ = 0;
  TimePoint probed_at_;
  bool is_probing_ = false;
  bool wants_probe_ = true;
  std::string probed_key_ = "0";  // of the latest claim that failed, so that a probe goes to its node
  LoopThread thread_;
};

}  // namespace backstop
