#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "proxy/core/store.hpp"
#include "proxy/store/redis/redis_address.hpp"

namespace backstop {

struct ListedKey {
  std::string hex;  // of its hash
  KeyState state = KeyState::running;
  std::int64_t owner = 0;
  WallTime expires;  // unless it is running
};

/// An operator's view of a store, beside any proxies that use it. Every failure throws std::runtime_error.
class KeyRegister {
 public:
  virtual ~KeyRegister() = default;

  /// The keys whose hash starts with these hex digits, in any order.
  virtual Task<std::vector<ListedKey>> list(std::string id) = 0;

  /// Frees a key that is not running. Gives false if it has changed since it was listed.
  virtual Task<bool> release(ListedKey key) = 0;
};

std::unique_ptr<KeyRegister> sqlite_register(const std::filesystem::path& directory);

/// It lives on the current loop.
std::unique_ptr<KeyRegister> redis_register(const RedisAddress& address);

}  // namespace backstop
