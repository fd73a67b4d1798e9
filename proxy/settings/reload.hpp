#pragma once

#include "proxy/settings/settings.hpp"

namespace backstop {

using Loader = std::function<LoadedSettings(Context)>;

struct Reload {
  /// What to go on with. Despite errors, that may be the running policy with newer secrets.
  std::optional<LoadedSettings> loaded;
  std::vector<std::string> errors;  // of the files as they are
  std::vector<std::string_view> needing_restart;
  FileStamps files;
};

/// Reads the files again, for a server whose settings came from `sources`.
Reload reload_settings(const Loader& load, const Settings& running, const Sources& sources);

}  // namespace backstop
