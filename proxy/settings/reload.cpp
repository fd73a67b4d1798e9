#include "proxy/settings/reload.hpp"

namespace backstop {
namespace {

Reload reload_keeping(FileTexts kept, const Loader& load, const Settings& running, const Sources& sources) {
  LoadedSettings loaded = load({.kept_texts = std::move(kept), .earlier_secrets = sources.secrets});
  Reload reload{std::nullopt, loaded.errors, keep_restart_only_keys(loaded.settings, running), loaded.files};
  if (loaded.empty && !loaded.files.empty())
    reload.errors = {"the policy file is empty: to return to the defaults, write 'version: 1' in it"};
  // What counts is where we listen now, not where the file would have us listen.
  if (reload.errors.empty() && exposed_route(loaded.settings) != nullptr)
    reload.errors = {
        "a route adds a key, and the running listener is open beyond loopback: set access.token, or restart"};
  if (reload.errors.empty()) reload.loaded = std::move(loaded);
  return reload;
}

}  // namespace

Reload reload_settings(const Loader& load, const Settings& running, const Sources& sources) {
  Reload reload = reload_keeping({}, load, running, sources);
  const auto policy = sources.texts.find(sources.policy_file);
  if (reload.loaded || policy == sources.texts.end()) return reload;
  // A bad edit must not stop certificates from rotating, nor a bad certificate the secrets.
  for (const FileTexts& kept : {FileTexts{*policy}, sources.texts}) {
    if (!reload.loaded) reload.loaded = reload_keeping(kept, load, running, sources).loaded;
  }
  if (reload.loaded && reload.loaded->sources == sources && reload.loaded->lost_secrets.empty()) reload.loaded.reset();
  return reload;
}

}  // namespace backstop
