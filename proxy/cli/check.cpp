#include <fmt/format.h>
#include <fmt/ranges.h>

#include "proxy/cli/commands.hpp"

namespace backstop {

int check_command(const std::string& file) {
  const LoadedSettings loaded = load_settings_file(file);
  loaded.throw_errors();
  for (const std::string& warning : loaded.warnings) fmt::print(stderr, "{}\n", warning);
  std::vector<std::string_view> names;
  for (const Route& route : loaded.settings.routes) names.emplace_back(route.name);
  fmt::print("{} is valid. Its routes: {}\n", file, fmt::join(names, ", "));
  for (const Route& route : loaded.settings.routes) {
    if (route.targets.size() == 1) continue;
    for (const Target& target : route.targets) {
      fmt::print("  {}: {} at {}{}\n", route.name, target.label.empty() ? "the primary" : target.label,
                 target.shown_url(), target.is_fallback() && !target.name.empty() ? ", as a fallback" : "");
    }
  }
  return 0;
}

}  // namespace backstop
