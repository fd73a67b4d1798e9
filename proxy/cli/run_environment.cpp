#include "proxy/cli/run_environment.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include "policies/dialects/dialect.hpp"
#include "proxy/cli/cloud_variables.hpp"
#include "proxy/cli/other_servers.hpp"
#include "proxy/settings/addresses.hpp"
#include "text/strings.hpp"

extern char** environ;  // NOLINT(readability-redundant-declaration): only some systems declare it

namespace backstop {
namespace {

/// The route for a vendor's SDK: the one of that name, or else one that leads to the vendor itself. A look-alike's
/// route under another name is not it, or it would be sent the vendor's key.
template <class Routes>
auto* route_for(const Dialect& dialect, Routes& routes) {
  auto found = std::ranges::find_if(
      routes, [&](const Route& r) { return r.dialect == &dialect && iequals(r.name, dialect.name()); });
  if (found == routes.end()) {
    found = std::ranges::find_if(routes, [&](const Route& r) {
      return r.dialect == &dialect &&
             (!r.rules.back().origins.contains("upstream") || r.primary().url() == dialect.default_upstream());
    });
  }
  return found == routes.end() || dialect.base_url_variable().empty() ? nullptr : &*found;
}

std::string given_url(const Dialect& dialect) {
  return std::string(trim(process_variable(std::string(dialect.base_url_variable())).value_or("")));
}

/// The base URL that was set before we came, where it is to become the route's upstream.
std::string inherited_url(const Route& route) {
  return route.rules.back().origins.contains("upstream") ? "" : given_url(*route.dialect);
}

/// Sets the variables that lead a vendor's clients to its route, unless they may be meant for another server.
void lead_to(const Route& route, const std::string& our_url, Variables& variables) {
  const Dialect& dialect = *route.dialect;
  const std::string variable(dialect.base_url_variable());
  std::vector names{variable};
  if (&dialect == &openai_dialect()) names.insert(names.end(), {"OPENAI_API_BASE", "AZURE_OPENAI_ENDPOINT"});
  if (given_url(dialect).empty() && is_meant_for_another(route, names, variable)) return;

  const std::string url = inherited_url(route);
  const bool has_version = without_final_slash(url).ends_with(dialect.base_url_version());
  const std::string path = url.empty()
                               ? route.base_url_path()
                               : fmt::format("/{}{}", route.name, has_version ? dialect.base_url_version() : "");
  variables[variable] = our_url + path;
  // llama-index reads only this one. Where either variable was set, the two may stand for different vendors.
  if (&dialect == &openai_dialect() && url.empty()) variables.emplace("OPENAI_API_BASE", our_url + path);
  if (route.primary().url() == anthropic_dialect().default_upstream()) {
    // Claude Code turns these off under any base URL, lest it be a gateway that lacks them.
    variables.emplace("ENABLE_TOOL_SEARCH", "true");
    variables.emplace("CLAUDE_CODE_ENABLE_FINE_GRAINED_TOOL_STREAMING", "1");
  }
}

}  // namespace

void adapt_to_run(Settings& settings) {
  settings.listen = {"127.0.0.1", 0};
  settings.admin = settings.listen;
  settings.tls.reset();  // the command would have to trust a certificate for 127.0.0.1
  settings.shutdown_delay = 0s;
  settings.log.shares_terminal = true;
  for (const Dialect* dialect : all_dialects()) {
    Route* route = route_for(*dialect, settings.routes);
    if (route == nullptr || inherited_url(*route).empty()) continue;
    inherit_upstream(*route, dialect->base_url_variable(), dialect->base_url_version());
  }
  inherit_cloud_upstreams(settings.routes);
  for (Route& route : settings.routes) {
    route.supplies_v1 = route.dialect == &anthropic_dialect() && route.primary().base_path.empty();
  }
}

void trust_commands_roots() {
  for (const char* name : {"NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "AWS_CA_BUNDLE"}) {
    const std::string path = process_variable(name).value_or("");
    if (!path.empty() && path != process_variable("SSL_CERT_FILE")) trust_roots_in(path);
  }
}

Variables variables_for(const Server& server) {
  Variables variables;
  for (char** entry = environ; *entry != nullptr; ++entry) variables.emplace(before(*entry, '='), after(*entry, '='));
  for (const Dialect* dialect : all_dialects()) {
    if (dialect->base_url_variable().empty()) continue;
    const Route* route = route_for(*dialect, server.settings().routes);
    if (route == nullptr) {
      log::info("no route is named for this vendor, so its SDKs do not come through", {{"vendor", dialect->name()}});
    } else {
      lead_to(*route, server.base_url(), variables);
    }
  }
  lead_to_clouds(server.settings().routes, server.base_url(), variables);
  variables["BACKSTOP_URL"] = server.base_url();

  // Clients differ in which spelling wins, so both get the hosts of both.
  const std::string given = variables["NO_PROXY"] + "," + variables["no_proxy"] + ",127.0.0.1";
  std::vector<std::string_view> hosts;
  for (const auto host : split(given, ',')) {
    if (std::ranges::count(hosts, host) == 0) hosts.push_back(host);
  }
  // A lone * exempts every host, which it would not do for all clients in a list.
  variables["NO_PROXY"] = variables["no_proxy"] =
      lists_token(given, "*") ? "*" : fmt::format("{}", fmt::join(hosts, ","));
  return variables;
}

}  // namespace backstop
