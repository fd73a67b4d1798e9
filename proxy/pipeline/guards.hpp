#pragma once

// The state behind the budget, the breakers, the cool-downs and max_in_flight. Every worker shares it, and it
// lasts across reloads. The decisions themselves are in policies/.

#include <atomic>
#include <list>
#include <map>

#include "policies/bounded_table.hpp"
#include "policies/gate/breaker.hpp"
#include "policies/gate/budget.hpp"
#include "policies/gate/cooldown.hpp"
#include "proxy/async/signal.hpp"

namespace backstop {

inline constexpr std::size_t most_table_entries = 4096;

class SharedBudget {
 public:
  void count_call();
  bool try_spend(const BudgetPolicy& policy);

 private:
  std::mutex mutex_;
  RetryBudget budget_;
};

class Breakers {
 public:
  struct Admission {
    Breaker::Entry entry;
    std::optional<Hold> hold;  // when it is not let in
  };

  /// `upstream` is a hash of its URL.
  Admission admit(const BreakerPolicy& policy, std::uint64_t upstream, std::string_view model);
  void record(const BreakerPolicy& policy, std::uint64_t upstream, std::string_view model, Breaker::Entry entry,
              Breaker::Result result);

  /// How many of an upstream's models have an open circuit.
  std::size_t open_count(std::uint64_t upstream);

 private:
  struct Circuit {
    std::uint64_t upstream = 0;
    Breaker breaker;
  };

  Breaker& breaker_of(std::uint64_t upstream, std::string_view model);

  std::mutex mutex_;
  BoundedTable<Circuit> circuits_{most_table_entries};
};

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
  BoundedTable<Cooldown> cooldowns_{most_table_entries};
  std::atomic<TimePoint> latest_end_;
  Announcer announcer_;
};

/// Lets a number of attempts run at once, and queues the rest in order.
class InFlightLimit {
 public:
  /// A place in the queue, and then one of the running. Destroying it gives up either.
  class Ticket {
   public:
    Ticket(InFlightLimit& limit, int at_most);
    Ticket(const Ticket&) = delete;
    ~Ticket();

    bool admitted() const { return admitted_; }
    Task<> admission() const { return wakeup_.wait(); }

   private:
    friend InFlightLimit;

    InFlightLimit& limit_;
    Wakeup wakeup_;
    std::atomic<bool> admitted_ = false;
    std::list<Ticket*>::iterator place_;
  };

  struct Load {
    int running = 0;
    std::size_t queued = 0;
  };

  Load load();

 private:
  void admit_queued(const Ticket* newcomer);

  std::mutex mutex_;
  int at_most_ = 0;
  int running_ = 0;
  std::list<Ticket*> queue_;
};

/// One T for each name. An entry lasts while a chain uses it, so it survives a reload that keeps its route.
template <class T>
class NamedGuards {
 public:
  std::shared_ptr<T> operator[](const std::string& name) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(guards_, [](const auto& entry) { return entry.second.expired(); });
    auto guard = guards_[name].lock();
    if (!guard) guards_[name] = guard = std::make_shared<T>();
    return guard;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<T>> guards_;
};

}  // namespace backstop
