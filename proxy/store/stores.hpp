#pragma once

#include <filesystem>
#include <functional>

#include "policies/route.hpp"
#include "proxy/core/store.hpp"

namespace backstop {

std::unique_ptr<Store> memory_store(std::uint64_t capacity);

/// Any number of processes may share the directory. Throws std::runtime_error if the file cannot be opened, is
/// corrupt or comes from a newer release, and then leaves it as it is.
std::unique_ptr<Store> sqlite_store(const std::filesystem::path& directory, std::uint64_t capacity);

struct RedisAddress {
  Endpoint endpoint;
  bool tls = false;
  std::string user;
  std::string password;
  int database = 0;
  std::string extra_roots;

  bool operator==(const RedisAddress&) const = default;
};

/// Connects in the background, and again whenever it must. A claim that is not renewed for `lease` is abandoned.
std::unique_ptr<Store> redis_store(const RedisAddress& address, Duration lease = 6s);

/// Tells the other replicas of cool-downs, and hears of theirs. A message may be lost.
class CooldownChannel {
 public:
  using Listener = std::function<void(std::uint64_t key, Duration hint)>;

  virtual ~CooldownChannel() = default;
  virtual void announce(std::uint64_t key, Duration hint) = 0;
};

/// `listener` runs on a loop of the channel's own.
std::unique_ptr<CooldownChannel> redis_cooldown_channel(const RedisAddress& address,
                                                        CooldownChannel::Listener listener);

}  // namespace backstop
