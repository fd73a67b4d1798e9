#include "proxy/cli/cloud_variables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "policies/dialects/dialect.hpp"
#include "proxy/cli/other_servers.hpp"
#include "proxy/settings/addresses.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

struct CloudVariable {
  const char* name;
  std::string_view vendor;  // whose route it is set for
  std::string_view ending;
};

constexpr auto cloud_variables = std::to_array<CloudVariable>({
    {"AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "bedrock", ""},
    {"ANTHROPIC_BEDROCK_BASE_URL", "bedrock", ""},
    {"GOOGLE_VERTEX_BASE_URL", "vertex", ""},
    {"ANTHROPIC_VERTEX_BASE_URL", "vertex", "/v1"},
    {"AZURE_OPENAI_ENDPOINT", "", ""},
    {"OPENROUTER_BASE_URL", "openrouter", "/v1"},
    {"GROQ_BASE_URL", "groq", ""},
    {"TOGETHER_BASE_URL", "together", "/v1"},
    {"CEREBRAS_BASE_URL", "cerebras", ""},
    {"PERPLEXITY_BASE_URL", "perplexity", ""},
});

std::string value_of_variable(std::string_view name) {
  return without_final_slash(std::string(trim(process_variable(std::string(name)).value_or(""))));
}

bool is_route_of(const CloudVariable& variable, const Route& route) {
  return route.dialect->name() == variable.vendor && iequals(route.name, variable.vendor);
}

bool names_upstream(const Route& route) { return route.rules.back().origins.contains("upstream"); }

/// The path at which we serve this URL, on the variable's own route before any other. Empty if we do not.
std::string path_for(const std::string& url, const CloudVariable& variable, const std::vector<Route>& routes) {
  std::string path;
  for (const Route& route : routes) {
    const auto rest = route.primary().remainder_of(url);
    if (rest && (path.empty() || is_route_of(variable, route))) path = fmt::format("/{}{}", route.name, *rest);
  }
  return path;
}

/// Whether a variable that names none of our upstreams is to lead to its own route.
bool may_lead(const CloudVariable& variable, const Route& route) {
  const bool is_at_vendor = route.primary().is_at_vendor;
  // A look-alike's own SDK knows its own paths, which another upstream may not have.
  if (names_upstream(route) ? !route.dialect->is_cloud() : !is_at_vendor) return false;
  if (!value_of_variable(variable.name).empty()) return names_upstream(route);

  std::vector<std::string> names{variable.name};
  if (route.dialect == &bedrock_dialect()) names.emplace_back("AWS_ENDPOINT_URL");
  return !is_meant_for_another(route, names, variable.name);
}

}  // namespace

void inherit_upstream(Route& route, std::string_view variable, std::string_view ending) {
  for (Target& target : route.targets) {
    if (!target.is_at_routes_upstream) continue;
    try {
      parse_upstream_url(value_of_variable(variable), target);
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument(fmt::format("{} {}", variable, error.what()));
    }
    target.is_at_vendor = false;
    if (target.base_path.ends_with(ending)) target.base_path.resize(target.base_path.size() - ending.size());
  }
}

void inherit_cloud_upstreams(std::vector<Route>& routes) {
  for (const CloudVariable& variable : cloud_variables) {
    const std::string url = value_of_variable(variable.name);
    if (url.empty() || !path_for(url, variable, routes).empty()) continue;
    for (Route& route : routes) {
      if (is_route_of(variable, route) && route.primary().is_at_vendor)
        inherit_upstream(route, variable.name, variable.ending);
    }
  }
}

void lead_to_clouds(const std::vector<Route>& routes, const std::string& our_url, Variables& variables) {
  for (const CloudVariable& variable : cloud_variables) {
    std::string path = path_for(value_of_variable(variable.name), variable, routes);
    const auto own = std::ranges::find_if(routes, [&](const Route& route) { return is_route_of(variable, route); });
    if (path.empty() && own != routes.end() && may_lead(variable, *own))
      path =
          fmt::format("/{}{}", own->name, own->primary().base_path.ends_with(variable.ending) ? "" : variable.ending);
    if (!path.empty()) variables[variable.name] = our_url + path;
  }
}

}  // namespace backstop
