#pragma once

#include "proxy/settings/value.hpp"
#include "text/duration.hpp"

namespace backstop {

/// Says when the policy file, and the files that it names, are due to be read again.
class PolicyWatch {
 public:
  explicit PolicyWatch(FileStamps files) : files_(std::move(files)) {}

  /// Asks for a reload though nothing has changed.
  void request() { wanted_ = true; }

  /// Whether a reload is wanted and every file has been still for a while.
  bool is_due(TimePoint now);

  /// How soon to ask again, unless there is word of a change before that.
  Duration next_look() const { return wanted_ ? 50ms : 2s; }

  const FileStamps& files() const { return files_; }

  /// Notes the files that a reload read. One that failed may not have reached them all, so it only adds to them.
  void note_reload(FileStamps files, bool succeeded);

 private:
  FileStamps files_;
  TimePoint last_change_;
  bool wanted_ = false;
};

}  // namespace backstop
