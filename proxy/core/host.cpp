#include "proxy/core/host.hpp"

#include <fcntl.h>
#include <netinet/tcp.h>

#include "text/byte_size.hpp"

#ifdef __APPLE__

namespace backstop::host {

const int keep_alive_idle = TCP_KEEPALIVE;

std::error_code flush_to_disk(int file) {
  // A network file system has only the weaker one.
  return {::fcntl(file, F_FULLFSYNC) == 0 || ::fsync(file) == 0 ? 0 : errno, std::generic_category()};
}

void free_start_of(int file, std::uint64_t end) {
  constexpr std::uint64_t block = 4 * kib;
  fpunchhole_t hole{.fp_length = static_cast<off_t>(end / block * block)};
  ::fcntl(file, F_PUNCHHOLE, &hole);
}

timespec change_time(const struct stat& status) { return status.st_ctimespec; }

FileDescriptor watch_files(const std::vector<std::filesystem::path>& /*paths*/) { return {}; }

bool came_from_keyboard(const siginfo_t& signal) {
  // Its siginfo does not say, so we go by whether a terminal has us in the foreground.
  const FileDescriptor terminal(::open("/dev/tty", O_RDONLY | O_CLOEXEC));
  return (signal.si_signo == SIGINT || signal.si_signo == SIGQUIT) && ::tcgetpgrp(terminal.get()) == ::getpgrp();
}

}  // namespace backstop::host

#else

#include <malloc.h>
#include <sys/inotify.h>

namespace backstop::host {

const int keep_alive_idle = TCP_KEEPIDLE;

std::error_code flush_to_disk(int file) { return {::fdatasync(file) == 0 ? 0 : errno, std::generic_category()}; }

void free_start_of(int file, std::uint64_t end) {
  ::fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, static_cast<off_t>(end));
}

timespec change_time(const struct stat& status) { return status.st_ctim; }

FileDescriptor watch_files(const std::vector<std::filesystem::path>& paths) {
  FileDescriptor inotify(paths.empty() ? -1 : ::inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  for (const auto& path : paths) {
    ::inotify_add_watch(inotify.get(), path.c_str(), IN_MODIFY | IN_ATTRIB | IN_MOVE_SELF);
    ::inotify_add_watch(inotify.get(), (path.parent_path() / ".").c_str(), IN_CREATE | IN_MOVED_TO);
  }
  return inotify;
}

bool came_from_keyboard(const siginfo_t& signal) { return signal.si_code == SI_KERNEL && signal.si_signo != SIGHUP; }

}  // namespace backstop::host

#endif

void backstop::host::tune_malloc() {
#ifdef __GLIBC__
  // By default glibc hands each large prompt's buffer back to the kernel, and faults the next one in page by page.
  ::mallopt(M_MMAP_THRESHOLD, 2 * mib);   // NOLINT(concurrency-mt-unsafe)
  ::mallopt(M_TRIM_THRESHOLD, 16 * mib);  // NOLINT(concurrency-mt-unsafe)
#endif
}

void backstop::host::trim_malloc() {
#ifdef __GLIBC__
  ::malloc_trim(0);
#endif
}
