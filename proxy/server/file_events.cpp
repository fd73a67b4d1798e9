#include "proxy/server/file_events.hpp"

#include <sys/inotify.h>
#include <unistd.h>

namespace backstop {

FileEvents::FileEvents(const FileStamps& files) {
  FileDescriptor inotify(files.empty() ? -1 : ::inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  if (!inotify) return;
  for (const auto& [path, stamp] : files) {
    ::inotify_add_watch(inotify.get(), path.c_str(), IN_MODIFY | IN_ATTRIB | IN_MOVE_SELF);
    ::inotify_add_watch(inotify.get(), (path.parent_path() / ".").c_str(), IN_CREATE | IN_MOVED_TO);
  }
  inotify_ = std::move(inotify);
}

Task<> FileEvents::next() {
  if (!inotify_) co_await sleep_until(never);
  co_await until_readable(inotify_.get());
  for (std::array<char, 4096> events{}; ::read(inotify_.get(), events.data(), events.size()) > 0;) {
  }
}

}  // namespace backstop
