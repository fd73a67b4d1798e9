#include "proxy/settings/settings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <utility>

#include "proxy/settings/doubts.hpp"
#include "proxy/settings/mapping.hpp"
#include "proxy/settings/routes.hpp"
#include "proxy/settings/spend_keys.hpp"

namespace backstop {
namespace {

constexpr std::size_t largest_policy_file = 1 * mib;

Position position_of(const KeyOrigins& origins, std::string_view key) {
  const auto found = origins.find(key);
  return {found == origins.end() ? 1 : found->second.line, 1};
}

void set_up_tls(Settings& settings, std::vector<Diagnostic>& diagnostics) {
  const bool has_certificate = settings.origins.contains("tls.cert_file");
  const Position at = position_of(settings.origins, "tls");
  if (has_certificate != settings.origins.contains("tls.key_file"))
    diagnostics.push_back({at, "tls: needs both cert_file and key_file"});
  if (!has_certificate || !diagnostics.empty()) return;
  try {
    settings.tls = TlsContext::for_server(settings.certificate_pem, settings.key_pem);
  } catch (const std::runtime_error& error) {
    diagnostics.push_back({at, fmt::format("tls: {}: name a PEM certificate chain and its key", error.what())});
  }
}

void set_up_stores_tls(Settings& settings, std::vector<Diagnostic>& diagnostics) {
  const ClientPems& pems = settings.store.redis.credentials.pems = settings.store_pems;
  if (!diagnostics.empty() || (pems.certificate.empty() && pems.key.empty())) return;
  const Position at = position_of(settings.origins, pems.key.empty() ? "store_cert_file" : "store_key_file");
  try {
    if (pems.certificate.empty() || pems.key.empty())
      throw std::runtime_error("needs both store_cert_file and store_key_file");
    if (!settings.store.redis.tls) throw std::runtime_error("needs a rediss:// store");
    TlsContext::for_server(pems.certificate, pems.key);
  } catch (const std::runtime_error& error) {
    diagnostics.push_back({at, fmt::format("the store's client certificate: {}", error.what())});
  }
}

/// The faults that no single key shows.
void judge_as_a_whole(const Settings& settings, std::vector<Diagnostic>& diagnostics) {
  if (settings.listen == settings.admin && settings.listen.port != 0) {
    diagnostics.push_back({position_of(settings.origins, settings.origins.contains("admin") ? "admin" : "listen"),
                           "listen and admin are the same address: give each a port of its own"});
  }
  const bool token_may_be_faulty = !diagnostics.empty() && settings.origins.contains("access.token");
  if (const Route* route = token_may_be_faulty ? nullptr : exposed_route(settings)) {
    const KeyOrigins& origins = route->rules.back().origins;
    const char* adder = "rules";
    for (const char* key : {"fallbacks", "pool", "cert_file", "request_headers", "auth"})
      adder = origins.contains(key) ? key : adder;
    diagnostics.push_back(
        {position_of(origins, adder),
         fmt::format("route {} adds a key, and anyone who can reach {} could spend it: set access.token, "
                     "listen on 127.0.0.1, or set access.allow_anonymous: true",
                     route->name, to_string(settings.listen))});
  }
}

std::string located(std::string_view file, Position at, std::string_view message) {
  return fmt::format("{}:{}:{}: {}", file, at.line, at.column, message);
}

std::vector<std::string> warnings_about(const Settings& settings, const Context& context, std::string_view file) {
  std::set doubts(context.doubts.begin(), context.doubts.end());
  const bool shares_store = settings.store.kind == StoreSettings::Kind::redis;
  for (const Route& route : settings.routes)
    std::ranges::move(doubts_about(route, shares_store), std::inserter(doubts, doubts.end()));
  std::vector<std::string> warnings;
  warnings.reserve(doubts.size());
  for (const auto& [at, message] : doubts) warnings.push_back(located(file, at, "warning: " + message));
  return warnings;
}

}  // namespace

void LoadedSettings::throw_errors() const {
  if (!errors.empty()) throw std::runtime_error(fmt::format("{}", fmt::join(errors, "\n")));
}

LoadedSettings load_settings(std::string text, std::string_view name, Context context, const Overrides& overrides) {
  LoadedSettings loaded;
  Settings& settings = loaded.settings;
  const Node::Entry root{{}, {}, parse_yaml(std::move(text), context.diagnostics)};
  loaded.empty = root.value->kind == Node::null && context.diagnostics.empty();

  std::optional<Value> defaults;
  std::optional<Value> routes;
  Mapping()
      .allow(top_level_keys(), settings)
      .defer("defaults", defaults)
      .defer("routes", routes)
      .skip_extensions()
      .read({root, context}, "the file", settings.origins);
  set_up_tls(settings, context.diagnostics);
  set_up_stores_tls(settings, context.diagnostics);

  Rule base;
  if (defaults) Mapping().allow(policy_keys(), base.policy).read(*defaults, "defaults", base.origins);
  settings.routes = read_routes(routes, base);
  settle_spending(settings, context.diagnostics);
  if (overrides) overrides(settings);
  judge_as_a_whole(settings, context.diagnostics);

  // A set, because a fault in an anchor is found again at each of its aliases.
  for (const auto& [at, message] : std::set(context.diagnostics.begin(), context.diagnostics.end())) {
    loaded.errors.push_back(located(name, at, message));
  }
  if (loaded.errors.empty()) loaded.warnings = warnings_about(settings, context, name);
  loaded.files = std::move(context.files);
  loaded.lost_secrets = std::move(context.lost_secrets);
  loaded.sources = std::move(context.sources);
  return loaded;
}

LoadedSettings load_settings_file(const std::filesystem::path& path, const Overrides& overrides, Context context) {
  context.folder = path.parent_path();
  context.sources.policy_file = path;
  std::string text;
  try {
    text = context.read_file(path, largest_policy_file);
  } catch (const std::invalid_argument& error) {
    return {{}, {fmt::format("{}:1:1: {}; name a readable policy file", path.string(), error.what())}, context.files};
  }
  return load_settings(std::move(text), path.string(), std::move(context), overrides);
}

const Route* exposed_route(const Settings& settings) {
  if (is_loopback(settings.listen.host) || !settings.access.token.empty() || settings.access.allow_anonymous)
    return nullptr;
  const auto found = std::ranges::find_if(settings.routes, &Route::adds_credentials);
  return found == settings.routes.end() ? nullptr : &*found;
}

std::vector<std::string_view> keep_restart_only_keys(Settings& reloaded, const Settings& running) {
  std::vector<std::string_view> changed;
  const auto keep = [&](std::string_view key, auto& value, const auto& running_value) {
    if (std::exchange(value, running_value) != running_value) changed.push_back(key);
  };
  keep("listen", reloaded.listen, running.listen);
  keep("admin", reloaded.admin, running.admin);
  keep("workers", reloaded.workers, running.workers);
  keep("data_dir", reloaded.data_dir, running.data_dir);
  StoreSettings store = running.store;
  store.redis.credentials = reloaded.store.redis.credentials;
  if (std::exchange(reloaded.store, store) != store) {
    reloaded.store = running.store;  // another store's password is not this one's
    changed.emplace_back("store");
  }
  keep("limits.store_size", reloaded.limits.store_size, running.limits.store_size);
  if (reloaded.tls.has_value() != running.tls.has_value()) {
    reloaded.tls = running.tls;
    changed.emplace_back("tls");
  }
  return changed;
}

}  // namespace backstop
