#include "proxy/server/policy_watch.hpp"

namespace backstop {
namespace {

constexpr Duration stillness = 200ms;

}  // namespace

bool PolicyWatch::is_due(TimePoint now) {
  for (auto& [path, known] : files_) {
    std::string stamp = file_stamp(path);
    if (stamp == known) continue;
    known = std::move(stamp);
    last_change_ = now;
    wanted_ = true;
  }
  return wanted_ && now >= last_change_ + stillness;
}

void PolicyWatch::note_reload(FileStamps files, bool succeeded) {
  if (!succeeded) files.merge(files_);
  files_ = std::move(files);
  wanted_ = false;
}

}  // namespace backstop
