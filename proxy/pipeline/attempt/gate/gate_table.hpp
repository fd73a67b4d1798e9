#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <utility>

#include "policies/bounded_table.hpp"
#include "policies/gate/gate.hpp"
#include "policies/route.hpp"
#include "proxy/async/signal.hpp"

namespace backstop {

/// An applicant that can be told to ask again.
struct WakeableApplicant : Applicant {
  std::optional<Wakeup> wakeup;  // made when it first has to wait
};

/// A gate, for all workers.
class SharedGate {
 public:
  Gate::Ruling ask(WakeableApplicant& applicant);

  /// Runs `change` on the gate, and then wakes whoever is next in line, unless that is `actor`.
  template <class Change>
  auto change(const Applicant* actor, Change change) {
    const std::scoped_lock lock(mutex_);
    const TimePoint time = now();
    const OnExit wake([&] { wake_next(actor); });
    return change(gate_, time);
  }

  template <class Look>
  auto look(Look look) {
    const std::scoped_lock lock(mutex_);
    return look(std::as_const(gate_), now());
  }

 private:
  void wake_next(const Applicant* actor) const;

  std::mutex mutex_;
  Gate gate_;
};

/// The gate of each upstream, credential and model.
class GateTable {
 public:
  using Announcer = std::function<void(std::uint64_t key, Duration hint)>;

  /// What some gates add up to.
  struct Totals {
    std::size_t down = 0;
    std::size_t cooling_down = 0;
    std::size_t parked = 0;
    std::size_t paced = 0;
    std::size_t out = 0;
  };

  /// A target of a route.
  struct User {
    std::string route;
    std::size_t upstream = 0;
    std::uint64_t id = std::hash<std::string>()(route) + upstream;
  };
  struct Entry {
    std::shared_ptr<SharedGate> gate = std::make_shared<SharedGate>();
    std::string model;
    std::vector<User> users;  // none if only other replicas have used it
  };

  std::shared_ptr<SharedGate> gate(std::uint64_t key, const User& user, const std::string& model);
  /// By key, the most recently used first.
  std::vector<std::pair<std::uint64_t, Entry>> entries();

  /// Set it before any worker runs.
  void announce_with(Announcer announcer) { announcer_ = std::move(announcer); }
  /// Tells the other replicas of a cool-down.
  void announce_cooldown(std::uint64_t key, Duration hint) const {
    if (announcer_) announcer_(key, hint);
  }
  /// Starts one that another replica told us of.
  void adopt_cooldown(std::uint64_t key, Duration hint);

  /// Adds up the gates of one target of a route, or with no route, all.
  void add_to(Totals& totals, std::string_view route, std::size_t upstream);

  Totals totals() {
    Totals all;
    add_to(all, {}, 0);
    return all;
  }

 private:
  std::mutex mutex_;
  BoundedTable<Entry> gates_{4096};
  Announcer announcer_;
};

}  // namespace backstop
