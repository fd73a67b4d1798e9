#pragma once

#include "proxy/net/event_loop.hpp"
#include "proxy/settings/value.hpp"

namespace backstop {

/// Tells that some files may have changed: by an edit, a rename or a ConfigMap swap. It misses what another machine
/// does to a network file system, and everything if the system has no watches left.
class FileEvents {
 public:
  explicit FileEvents(const FileStamps& files);

  Task<> next();

 private:
  FileDescriptor inotify_;
};

}  // namespace backstop
