#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>

#include "proxy/cli/commands.hpp"
#include "proxy/cli/process.hpp"
#include "proxy/cli/run_environment.hpp"
#include "proxy/core/host.hpp"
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

int wait_for(pid_t child, const HeldSignals& signals) {
  int status = 0;
  while (::waitpid(child, &status, WNOHANG) == 0) {
    const siginfo_t caught = signals.wait();
    // A terminal sends Ctrl-C to the command as well, and a second one would cut its clean-up short.
    const bool has_it_too = host::came_from_keyboard(caught) && ::getpgid(child) == ::getpgrp();
    if (caught.si_signo != 0 && caught.si_signo != SIGCHLD && !has_it_too) ::kill(child, caught.si_signo);
  }
  return WIFSIGNALED(status) ? killed_status_base + WTERMSIG(status) : WEXITSTATUS(status);
}

std::string summary_of(const Totals& totals) {
  if (totals.calls == 0) {
    return "no call came through. If the command made any, its client ignores OPENAI_BASE_URL, ANTHROPIC_BASE_URL and "
           "GOOGLE_GEMINI_BASE_URL: run `backstop serve`, and set the client's base URL yourself";
  }
  const auto counted = [](long count, std::string_view one, std::string_view many) {
    return fmt::format("{} {}", count, count == 1 ? one : many);
  };
  std::string summary =
      fmt::format("{}, {}, {}, {}, {} waited", counted(totals.calls, "call", "calls"),
                  counted(totals.failures, "failure", "failures"), counted(totals.retries, "retry", "retries"),
                  counted(totals.replays, "replay", "replays"), format_duration(totals.waited));
  const auto out = std::back_inserter(summary);
  if (totals.abandoned > 0) fmt::format_to(out, "; the client gave up on {}", totals.abandoned);
  if (totals.tokens != Usage{})
    fmt::format_to(out, "; {} input tokens ({} cached), {} output tokens", totals.tokens.input, totals.tokens.cached,
                   totals.tokens.output);
  if (totals.wasted != Usage{})
    fmt::format_to(out, "; {} of them in failed attempts", totals.wasted.input + totals.wasted.output);
  if (totals.saved != Usage{})
    fmt::format_to(out, "; {} tokens saved by replays", totals.saved.input + totals.saved.output);
  return summary;
}

}  // namespace

int run_command(const Options& options, const std::vector<std::string>& command) {
  const HeldSignals signals{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
  auto server = start_server(options, [job = options.job](Settings& settings) {
    adapt_to_run(settings);
    settings.job = job;
    if (!job.empty() && settings.store.kind == StoreSettings::Kind::memory) {
      throw std::invalid_argument("--resume needs a store that outlives the run: set store to sqlite, or to a Redis");
    }
  });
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
  const Totals totals = server->stop();
  server.reset();
  log::flush();
  if (error == 0) fmt::print(stderr, "backstop: {}\n", summary_of(totals));
  return status;
}

}  // namespace backstop
