#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>

#include <map>

#include "policies/dialects/dialect.hpp"
#include "policies/text/strings.hpp"
#include "proxy/cli/commands.hpp"
#include "proxy/cli/process.hpp"
#include "proxy/settings/addresses.hpp"

namespace backstop {
namespace {

using Variables = std::map<std::string, std::string>;

// A shell's own statuses for these.
constexpr int not_found_status = 127;
constexpr int not_runnable_status = 126;
constexpr int killed_status_base = 128;

/// The route for a vendor's SDK: the one of that name, or else one that leads to the vendor itself. A look-alike's
/// route under another name is not it, or it would be sent the vendor's key.
template <class Routes>
auto* route_for(const Dialect& dialect, Routes& routes) {
  auto found = std::ranges::find_if(
      routes, [&](const Route& r) { return r.dialect == &dialect && iequals(r.name, dialect.name()); });
  if (found == routes.end()) {
    found = std::ranges::find_if(routes, [&](const Route& r) {
      return r.dialect == &dialect &&
             (!r.rules.back().origins.contains("upstream") || r.upstreams.front().url() == dialect.default_upstream());
    });
  }
  return found == routes.end() || dialect.base_url_variable().empty() ? nullptr : &*found;
}

/// The base URL that was set before we came, where it is to become the route's upstream.
std::string inherited_url(const Route& route) {
  if (route.rules.back().origins.contains("upstream")) return {};
  return std::string(trim(process_variable(std::string(route.dialect->base_url_variable())).value_or("")));
}

/// Gives the path that makes our base URL stand for exactly what `url` stood for.
std::string_view point_at(std::string_view url, const Dialect& dialect, Upstream& upstream) {
  try {
    parse_upstream_url(url, upstream);
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(fmt::format("{} {}", dialect.base_url_variable(), error.what()));
  }
  const auto version = dialect.base_url_version();
  if (!upstream.base_path.ends_with(version)) return {};
  upstream.base_path.resize(upstream.base_path.size() - version.size());
  return version;
}

void adapt(Settings& settings) {
  settings.listen = {"127.0.0.1", 0};
  settings.admin = settings.listen;
  settings.tls.reset();  // the command would have to trust a certificate for 127.0.0.1
  settings.shutdown_delay = 0s;
  for (const Dialect* dialect : all_dialects()) {
    Route* route = route_for(*dialect, settings.routes);
    if (route == nullptr || inherited_url(*route).empty()) continue;
    for (Upstream& upstream : route->upstreams) {
      if (!upstream.fallback || !upstream.names_url) point_at(inherited_url(*route), *dialect, upstream);
    }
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
      continue;
    }
    const std::string url = inherited_url(*route);
    Upstream unused;
    const std::string path =
        url.empty() ? route->base_url_path() : fmt::format("/{}{}", route->name, point_at(url, *dialect, unused));
    variables[std::string(dialect->base_url_variable())] = server.base_url() + path;
  }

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

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

/// Gives an errno, or 0.
int spawn(pid_t& child, std::vector<std::string> command, const Variables& variables, const sigset_t& mask) {
  std::vector<std::string> assignments;
  for (const auto& [name, value] : variables) assignments.push_back(fmt::format("{}={}", name, value));
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &mask);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  const int error = posix_spawnp(&child, command.front().c_str(), nullptr, &attributes, pointers_to(command).data(),
                                 pointers_to(assignments).data());
  posix_spawnattr_destroy(&attributes);
  return error;
}

int wait_for(pid_t child, const HeldSignals& signals) {
  int status = 0;
  while (::waitpid(child, &status, WNOHANG) == 0) {
    const siginfo_t caught = signals.wait();
    // A terminal sends Ctrl-C to the command as well, and a second one would cut its clean-up short.
    const bool from_terminal = caught.si_code == SI_KERNEL && caught.si_signo != SIGHUP;
    if (caught.si_signo != 0 && caught.si_signo != SIGCHLD && !from_terminal) ::kill(child, caught.si_signo);
  }
  return WIFSIGNALED(status) ? killed_status_base + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace

int run_command(const Options& options, const std::vector<std::string>& command) {
  std::signal(SIGCHLD, SIG_DFL);  // NOLINT(cert-err33-c): if our parent ignored it, the command's status would be lost
  const HeldSignals signals{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
  auto server = start_server(options, adapt);
  server->announce();

  pid_t child = 0;
  const int error = spawn(child, command, variables_for(*server), signals.mask_before());
  raise_descriptor_limit();  // only now, so that the command keeps the limit that it was given
  int status = error == ENOENT ? not_found_status : not_runnable_status;
  if (error == 0) {
    status = wait_for(child, signals);
  } else {
    fmt::print(stderr, "cannot run {}: {}\n", printable(command.front()), std::generic_category().message(error));
  }
  stop_server(*server, signals);
  server.reset();
  log::flush();
  return status;
}

}  // namespace backstop
