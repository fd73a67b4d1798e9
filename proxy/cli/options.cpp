#include "proxy/cli/options.hpp"

#include "proxy/settings/addresses.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

std::filesystem::path default_data_dir() {
  if (const auto state = process_variable("XDG_STATE_HOME").value_or(""); !state.empty()) return state + "/backstop";
  if (const auto home = process_variable("HOME").value_or(""); !home.empty()) return home + "/.local/state/backstop";
  return "/var/lib/backstop";
}

void inject_faults(double rate, Settings& settings) {
  for (Route& route : settings.routes) {
    for (Rule& rule : route.rules) rule.policy.faults = {true, rate, rule.policy.faults.kinds};
  }
}

void apply(const Options& options, Settings& settings) {
  if (!options.listen.empty()) settings.listen = parse_endpoint(options.listen);
  if (!options.admin.empty()) {
    settings.admin =
        lists_token("off,false", options.admin) ? std::nullopt : std::optional{parse_endpoint(options.admin)};
  }
  if (!options.data_dir.empty()) settings.data_dir = options.data_dir;
  if (settings.data_dir.empty()) settings.data_dir = default_data_dir();
  if (options.fault_rate) inject_faults(*options.fault_rate, settings);
  settings.egress = egress_proxy(process_variable, settings.unusable_proxies);
}

}  // namespace

LoadedSettings load(const Options& options, const Overrides& more, Context context) {
  const Overrides overrides = [&](Settings& settings) {
    apply(options, settings);
    if (more) more(settings);
  };
  try {
    return options.config.empty() ? load_settings("", "(no policy file)", {}, overrides)
                                  : load_settings_file(options.config, overrides, std::move(context));
  } catch (const std::invalid_argument& error) {
    return {{}, {error.what()}};
  }
}

}  // namespace backstop
