#pragma once

#include "proxy/store/redis/redis_client.hpp"

namespace backstop {

/// A Lua script, which is sent only to a node that does not know it by its hash.
class RedisScript {
 public:
  explicit RedisScript(std::string_view text);

  /// The keys must all have one slot.
  Task<RedisReply> run(RedisClient& client, std::vector<std::string> keys, RedisCommand arguments) const;

 private:
  std::string_view text_;
  std::string hash_;
};

}  // namespace backstop
