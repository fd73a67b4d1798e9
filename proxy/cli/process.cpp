#include "proxy/cli/process.hpp"

#include <fmt/core.h>
#include <malloc.h>
#include <sys/resource.h>

#include <thread>

#include "proxy/cli/admin_request.hpp"
#include "proxy/net/socket.hpp"

namespace backstop {
namespace {

constexpr Duration shutdown_poll = 10ms;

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

HeldSignals::HeldSignals(std::initializer_list<int> numbers) {
  sigemptyset(&held_);
  for (const int number : numbers) sigaddset(&held_, number);
  // These two are blocked and never asked for, so that a closed pipe or a file size limit is only an error code.
  sigset_t blocked = held_;
  sigaddset(&blocked, SIGPIPE);
  sigaddset(&blocked, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &blocked, &mask_before_);
}

siginfo_t HeldSignals::wait(Duration at_most) const {
  const timespec limit{at_most / 1s, (at_most % 1s).count()};
  siginfo_t caught{};
  return sigtimedwait(&held_, &caught, &limit) < 0 ? siginfo_t{} : caught;
}

void raise_descriptor_limit() {
  rlimit descriptors{};
  if (::getrlimit(RLIMIT_NOFILE, &descriptors) != 0) return;
  descriptors.rlim_cur = descriptors.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &descriptors);
}

std::unique_ptr<Server> start_server(const Options& options, const Overrides& more) {
#ifdef __GLIBC__
  // By default glibc hands each large prompt's buffer back to the kernel, and faults the next one in page by page.
  mallopt(M_MMAP_THRESHOLD, 2 * mib);   // NOLINT(concurrency-mt-unsafe): no other thread runs yet
  mallopt(M_TRIM_THRESHOLD, 16 * mib);  // NOLINT(concurrency-mt-unsafe)
#endif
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
