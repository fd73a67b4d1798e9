#include "proxy/cli/process.hpp"

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/select.h>

#include <thread>

#include "proxy/cli/admin_request.hpp"
#include "proxy/core/host.hpp"
#include "proxy/net/socket.hpp"

namespace backstop {
namespace {

constexpr Duration shutdown_poll = 10ms;

/// By number. Asio's signal_set would not tell who sent one, and `run` must know.
std::array<siginfo_t, NSIG> caught_signals;

void note_signal(int number, siginfo_t* info, void* /*context*/) { caught_signals.at(number) = *info; }

void prepare_data_dir(const std::filesystem::path& directory) {
  std::error_code error;
  if (std::filesystem::create_directories(directory, error))
    std::filesystem::permissions(directory, std::filesystem::perms::owner_all);
  if (!error && ::access(directory.c_str(), W_OK | X_OK) != 0) error = {errno, std::generic_category()};
  // Calls with no key need no disk, and the store makes its own folder once there is room.
  if (!error || error == std::errc::no_space_on_device || error.value() == EDQUOT) return;
  throw std::runtime_error(
      fmt::format("cannot write to the data directory {}: {}; make it writable, or choose another with "
                  "--data-dir or BACKSTOP_DATA_DIR",
                  directory.string(), error.message()));
}

}  // namespace

HeldSignals::HeldSignals(std::initializer_list<int> numbers) : numbers_(numbers) {
  std::signal(SIGCHLD, SIG_DFL);  // NOLINT(cert-err33-c): if our parent ignored it, a child's status would be lost

  // These two are blocked and never asked for, so that a closed pipe or a file size limit is only an error code.
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGPIPE);
  sigaddset(&blocked, SIGXFSZ);
  for (const int number : numbers) sigaddset(&blocked, number);
  pthread_sigmask(SIG_BLOCK, &blocked, &mask_before_);
}

siginfo_t HeldSignals::wait(Duration at_most) const {
  // The handlers are set only now, so that a command started before inherits what we were told to ignore.
  struct sigaction action {};
  action.sa_sigaction = note_signal;
  action.sa_flags = SA_SIGINFO;
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, nullptr, &mask);
  for (const int number : numbers_) {
    ::sigaction(number, &action, nullptr);
    sigdelset(&mask, number);
  }
  const auto has_come = [](const siginfo_t& signal) { return signal.si_signo != 0; };
  const timespec limit{at_most / 1s, (at_most % 1s).count()};
  if (std::ranges::none_of(caught_signals, has_come)) ::pselect(0, nullptr, nullptr, nullptr, &limit, &mask);
  const auto caught = std::ranges::find_if(caught_signals, has_come);  // NOLINT(readability-qualified-auto)
  return caught == caught_signals.end() ? siginfo_t{} : std::exchange(*caught, {});
}

void HeldSignals::suspend() {
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGTSTP);
  std::ignore = std::signal(SIGTSTP, SIG_DFL);
  pthread_sigmask(SIG_UNBLOCK, &stop, nullptr);
  std::ignore = std::raise(SIGTSTP);
  pthread_sigmask(SIG_BLOCK, &stop, nullptr);
}

void raise_descriptor_limit() {
  rlimit descriptors{};
  if (::getrlimit(RLIMIT_NOFILE, &descriptors) != 0) return;
  constexpr rlim_t most_on_macos = 10'240;  // which calls its hard limit infinite
  const bool is_infinite = descriptors.rlim_max == RLIM_INFINITY;
  descriptors.rlim_cur = is_infinite ? std::max(descriptors.rlim_cur, most_on_macos) : descriptors.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &descriptors);
}

std::unique_ptr<Server> start_server(const Options& options, const Overrides& more) {
  host::tune_malloc();
  Loader loader = [options, more](Context context) { return load(options, more, std::move(context)); };
  LoadedSettings loaded = loader({});
  if (loaded.errors.empty()) prepare_data_dir(loaded.settings.data_dir);
  // A proxy that is shutting down gives up its ports when it is asked. Its own signal may have come only just before.
  bool has_stepped_aside = false;
  for (int tries = 1;; ++tries) {
    try {
      return std::make_unique<Server>(loaded, loader);
    } catch (const PortIsBusy&) {
      const auto& admin = loaded.settings.admin;
      if (!admin || admin->port == 0 || tries == (has_stepped_aside ? 100 : 5)) throw;
      has_stepped_aside = has_stepped_aside || ask_admin(*admin, "POST", "/step-aside").empty();
    }
    std::this_thread::sleep_for(20ms);
  }
}

void stop_server(Server& server, const HeldSignals& signals) {
  server.shut_down();
  while (!server.has_shut_down()) {
    const int number = signals.wait(shutdown_poll).si_signo;
    if (number == SIGTERM || number == SIGINT) server.shut_down();
  }
}

}  // namespace backstop
