#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>

#include "policies/dialects/dialect.hpp"
#include "proxy/cli/commands.hpp"
#include "proxy/cli/process.hpp"
#include "proxy/cli/progress_line.hpp"
#include "proxy/cli/run_environment.hpp"
#include "proxy/cli/run_summary.hpp"
#include "proxy/core/host.hpp"
#include "proxy/settings/spend_keys.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

// A shell's own statuses for these.
constexpr int not_found_status = 127;
constexpr int not_runnable_status = 126;
constexpr int killed_status_base = 128;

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

int wait_for(pid_t child, const HeldSignals& signals, std::optional<ProgressLine>& progress) {
  int status = 0;
  while (::waitpid(child, &status, WNOHANG) == 0) {
    const siginfo_t caught = signals.wait(progress ? progress->update() : 1h);
    if (caught.si_signo == SIGTSTP) {
      if (progress) progress->hide();
      HeldSignals::suspend();
      continue;
    }
    // A terminal sends Ctrl-C to the command as well, and a second one would cut its clean-up short.
    const bool has_it_too = host::came_from_keyboard(caught) && ::getpgid(child) == ::getpgrp();
    if (caught.si_signo != 0 && caught.si_signo != SIGCHLD && !has_it_too) ::kill(child, caught.si_signo);
  }
  return WIFSIGNALED(status) ? killed_status_base + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace

int run_command(const Options& options, const std::vector<std::string>& command) {
  const HeldSignals signals{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2};
  trust_commands_roots();
  auto server = start_server(options, [job = options.job, most = options.most](Settings& settings) {
    adapt_to_run(settings);
    settings.job = job;
    bound_run(settings, most);
    if (!job.empty() && settings.store.kind == StoreSettings::Kind::memory) {
      throw std::invalid_argument("--resume needs a store that outlives the run: set store to sqlite, or to a Redis");
    }
  });
  const Variables variables = variables_for(*server);
  server->announce();
  for (const Route& route : server->settings().routes) {
    if (options.most.has_limit() && route.dialect == &generic_dialect())
      log::warn("--max-* counts nothing on a generic route: if this is an LLM's, give it a vendor",
                {{"route", route.name}});
  }

  pid_t child = 0;
  const int error = spawn(child, command, variables, signals.mask_before());
  raise_descriptor_limit();  // only now, so that the command keeps the limit that it was given
  int status = error == ENOENT ? not_found_status : not_runnable_status;
  if (error == 0) {
    std::optional<ProgressLine> progress;
    if (options.shows_progress) progress.emplace(*server);
    status = wait_for(child, signals, progress);
  } else {
    fmt::print(stderr, "cannot run {}: {}\n", printable(command.front()), std::generic_category().message(error));
  }
  stop_server(*server, signals);
  const Ledger ledger = server->stop();
  server.reset();
  log::flush();
  if (error == 0) fmt::print(stderr, "{}", summary_of(ledger));
  return status;
}

}  // namespace backstop
