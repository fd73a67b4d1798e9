#include "proxy/pipeline/gate/cooldown_table.hpp"

#include <algorithm>

namespace backstop {

std::optional<Hold> Cooldowns::hold(std::uint64_t key) {
  const std::scoped_lock lock(mutex_);
  Cooldown* cooldown = cooldowns_.find(key);
  return cooldown == nullptr ? std::nullopt : cooldown->hold(now());
}

void Cooldowns::start(std::uint64_t key, Duration hint) {
  adopt(key, hint);
  if (announcer_) announcer_(key, hint);
}

void Cooldowns::adopt(std::uint64_t key, Duration hint) {
  const std::scoped_lock lock(mutex_);
  const TimePoint time = now();
  cooldowns_[key].extend(time, hint);
  latest_end_ = std::max(latest_end_.load(), time + hint);
}

std::size_t Cooldowns::active_count() {
  const std::scoped_lock lock(mutex_);
  return static_cast<std::size_t>(
      std::count_if(cooldowns_.begin(), cooldowns_.end(),
                    [time = now()](const auto& entry) { return entry.second.is_active(time); }));
}

}  // namespace backstop
