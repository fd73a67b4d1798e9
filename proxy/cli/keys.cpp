#include <fmt/chrono.h>

#include "proxy/cli/commands.hpp"
#include "proxy/net/event_loop.hpp"
#include "proxy/store/key_register.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

std::unique_ptr<KeyRegister> open_register(const Options& options) {
  log::configure({.level = log::Level::off});
  const LoadedSettings loaded = load(options);
  loaded.throw_errors();
  const StoreSettings& store = loaded.settings.store;
  if (store.kind == StoreSettings::Kind::memory)
    throw std::runtime_error("a memory store cannot be reached from outside: restart the proxy to free its keys");
  return store.kind == StoreSettings::Kind::redis ? redis_register(store.redis)
                                                  : sqlite_register(loaded.settings.data_dir);
}

std::string_view state_of(const ListedKey& key) { return key_state_names.at(static_cast<std::size_t>(key.state)); }

Task<> list_keys(const Options& options, std::string_view state) {
  const auto store = open_register(options);
  std::vector<ListedKey> keys = co_await store->list(std::string());
  std::ranges::sort(keys, {}, &ListedKey::expires);
  fmt::print(stderr, "{:16}  {:15}  {}\n", "ID", "STATE", "EXPIRES");
  for (const ListedKey& key : keys) {
    if (!state.empty() && state != state_of(key)) continue;
    const auto expiry = fmt::format("{:%FT%TZ}", fmt::gmtime(std::time_t{key.expires.time_since_epoch() / 1s}));
    fmt::print("{}  {:15}  {}\n", key.hex.substr(0, key_id_length), state_of(key),
               key.state == KeyState::running ? "-" : expiry);
  }
}

Task<> release_key(const Options& options, std::string id) {
  const auto store = open_register(options);
  const std::vector<ListedKey> keys = co_await store->list(id);
  if (keys.empty()) throw std::runtime_error(fmt::format("this store has no key {}: it may have expired", id));
  const ListedKey& key = keys.front();
  if (key.state == KeyState::running)
    throw std::runtime_error(fmt::format("key {} is still running, and would run twice if it were freed", id));
  const bool freed = co_await store->release(key);
  if (!freed) throw std::runtime_error(fmt::format("key {} has just changed: list it again", id));
  fmt::print("released {}, which was {}: its next request will run\n", id, state_of(key));
}

}  // namespace

int keys_list_command(const Options& options, std::string_view state) {
  EventLoop().run(list_keys(options, state));
  return 0;
}

int keys_release_command(const Options& options, std::string_view id) {
  const std::string digits = to_lower(trim(id));
  if (digits.size() != key_id_length || digits.find_first_not_of("0123456789abcdef") != std::string::npos) {
    throw std::runtime_error(fmt::format(
        "{} is not a key's id: give the 16 hex digits from the 409, the log's key_id or `backstop keys list`",
        in_quotes(id)));
  }
  EventLoop().run(release_key(options, digits));
  return 0;
}

}  // namespace backstop
