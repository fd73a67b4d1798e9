#pragma once

#include <atomic>
#include <mutex>

#include "policies/bounded_table.hpp"
#include "policies/gate/cooldown.hpp"
#include "proxy/async/loop.hpp"

namespace backstop {

/// The cool-down of each credential and model, for all workers.
class Cooldowns {
 public:
  using Announcer = std::function<void(std::uint64_t key, Duration hint)>;

  /// False on nearly every call, which then need not work out its key.
  bool any_active() const { return now() < latest_end_.load(); }

  std::optional<Hold> hold(std::uint64_t key);

  /// Starts or prolongs a cool-down, and tells the other replicas.
  void start(std::uint64_t key, Duration hint);

  /// The same, for one that another replica told us of.
  void adopt(std::uint64_t key, Duration hint);

  /// Set it before any worker runs.
  void announce_with(Announcer announcer) { announcer_ = std::move(announcer); }

  std::size_t active_count();

 private:
  std::mutex mutex_;
  BoundedTable<Cooldown> cooldowns_{4096};
  std::atomic<TimePoint> latest_end_;
  Announcer announcer_;
};

}  // namespace backstop
