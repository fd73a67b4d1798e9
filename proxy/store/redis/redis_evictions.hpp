#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "proxy/store/redis/redis_client.hpp"

namespace backstop {

/// Watches whether Redis evicts keys, after which a key that it lacks may be one that it has lost.
class RedisEvictions {
 public:
  explicit RedisEvictions(RedisClient& client) : client_(client) {}

  /// Asks a node, unless it cannot evict and was asked within `trusted_for`. Gives false if it could not be reached.
  Task<bool> check(Endpoint node, Duration trusted_for);

  /// When we last saw that any node had evicted.
  std::optional<TimePoint> latest() const { return latest_; }

 private:
  struct Node {
    TimePoint asked;
    std::optional<std::uint64_t> evicted;  // by its own count
    bool can_evict = false;
    bool is_warned_of = false;
  };

  void read(std::string_view info, const Endpoint& address);

  RedisClient& client_;
  std::map<std::string, Node> nodes_;
  std::optional<TimePoint> latest_;
};

}  // namespace backstop
