#pragma once

#include "proxy/store/redis/redis_client.hpp"

namespace backstop {

using CooldownListener = std::function<void(std::uint64_t key, Duration hint)>;

/// Cool-downs travel by publish and subscribe, so no call waits for Redis on their account, and one may be lost.
/// A message is "1 SENDER KEY MILLISECONDS", where 1 is its version. Any node of a cluster passes it to all.
class RedisCooldowns {
 public:
  RedisCooldowns(RedisClient& client, CooldownListener listener);

  Task<> announce(std::uint64_t key, Duration hint);

  /// Subscribes, and again whenever the client has moved on to another connection. Call it often.
  void keep_listening();

 private:
  void hear(const RedisReply& message) const;
  void warn_of_refusal(std::string_view command);

  RedisClient& client_;
  std::string channel_;
  std::string sender_ = std::to_string(Loop::current().random_bits());
  CooldownListener listener_;
  std::weak_ptr<RedisLink> beside_;
  std::optional<RedisLink> subscriber_;
  bool has_warned_ = false;
};

}  // namespace backstop
