// Any policy file gives one-line errors with a position, or routes that can be shown.
#include "proxy/settings/keys.hpp"
#include "tests/fuzz/fuzz.hpp"
#include "text/strings.hpp"

namespace backstop::test {

void fuzz(std::string_view input) {
  Context context;
  context.environment = [](const std::string& name) { return name == "SET" ? std::optional{name} : std::nullopt; };
  context.disk = [](const std::filesystem::path& /*path*/, std::size_t /*limit*/) { return "a file's bytes"; };
  const LoadedSettings loaded = load_settings(std::string(input), "f", context);

  for (const std::string& error : loaded.errors) {
    require(parse_number<int>(before(after(error, ':'), ':')) >= 1 && !contains(error, "\n"));
  }
  if (!loaded.errors.empty()) return;
  require(!loaded.settings.routes.empty());
  for (const Route& route : loaded.settings.routes) {
    require(!route.primary().endpoint.host.empty());
    for (const Rule& rule : route.rules) require(!effective_policy(rule).empty());
  }
}

}  // namespace backstop::test
