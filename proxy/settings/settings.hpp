#pragma once

#include "policies/callers/access.hpp"
#include "policies/egress.hpp"
#include "proxy/core/limits.hpp"
#include "proxy/net/tls.hpp"
#include "proxy/settings/value.hpp"
#include "proxy/store/redis/redis_address.hpp"
#include "proxy/telemetry/log.hpp"

namespace backstop {

struct StoreSettings {
  enum class Kind { sqlite, memory, redis };

  Kind kind = Kind::sqlite;
  RedisAddress redis;

  bool operator==(const StoreSettings&) const = default;
};

/// Everything that a policy file, the flags and the environment set.
struct Settings {
  int version = 1;
  Endpoint listen{"127.0.0.1", 8484};
  std::optional<Endpoint> admin = Endpoint{"127.0.0.1", 8485};
  int workers = 1;
  std::string certificate_pem;
  std::string key_pem;
  std::optional<TlsContext> tls;
  std::filesystem::path data_dir;
  StoreSettings store;
  ClientPems store_pems;
  bool store_may_evict = false;
  log::Settings log;
  Duration shutdown_delay = 0s;
  Duration shutdown_drain = 25s;
  Limits limits;
  AccessPolicy access;
  std::vector<Price> prices;
  std::vector<Route> routes;
  std::optional<EgressProxy> egress;
  std::vector<std::string> unusable_proxies;  // by their variables
  std::string job;                            // of run --resume
  KeyOrigins origins;

  AccessPolicy listeners_access() const {
    AccessPolicy policy = access;
    policy.is_only_for_this_machine = !tls && is_loopback(listen.host);
    return policy;
  }
};

struct LoadedSettings {
  Settings settings;
  std::vector<std::string> errors;  // each as FILE:LINE:COLUMN: what is wrong, and the fix
  FileStamps files;
  bool empty = false;  // the file held no key at all
  std::vector<std::string> warnings;
  std::vector<std::string> lost_secrets;
  Sources sources;

  /// Throws std::runtime_error with a line for each error, if there are any.
  void throw_errors() const;
};

/// Called on the settings before they are judged as a whole, to apply what beats the file.
using Overrides = std::function<void(Settings&)>;

/// `name` stands for the text in messages, and relative paths start at `context.folder`.
LoadedSettings load_settings(std::string text, std::string_view name, Context context = {},
                             const Overrides& overrides = {});

LoadedSettings load_settings_file(const std::filesystem::path& path, const Overrides& overrides = {},
                                  Context context = {});

/// A route whose key strangers could spend, if there is one.
const Route* exposed_route(const Settings& settings);

/// Gives the keys that only a restart can change their running values, and names those that differed.
std::vector<std::string_view> keep_restart_only_keys(Settings& reloaded, const Settings& running);

}  // namespace backstop
