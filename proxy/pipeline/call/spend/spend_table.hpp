#pragma once

#include <map>
#include <mutex>
#include <variant>

#include "policies/bounded_table.hpp"
#include "policies/policy.hpp"
#include "policies/spend/account.hpp"
#include "policies/spend/estimates.hpp"
#include "policies/spend/prices.hpp"
#include "proxy/async/signal.hpp"
#include "proxy/core/store.hpp"

namespace backstop {

/// The account of each bound and caller, for all workers. Each is kept in step with the store while it is in use.
class SpendTable {
 public:
  class Tab;

  struct Standing {
    std::string counts;  // of its bound
    std::string caller;  // the start of a hash, or nothing
    Spent spent;
    std::size_t waiting = 0;
  };

  /// The most recently used first.
  std::vector<Standing> standings();

  /// Gives the store what it has not had yet.
  Task<> save(Store& store);

 private:
  struct Entry {
    SpendBound bound;  // as of its latest call, so that a reload reaches those that wait
    std::string name;
    std::string caller;
    std::int64_t writer = static_cast<std::int64_t>(Loop::current().random_bits() >> 1U);
    SpendAccount account;
    UsageForecast forecast;
    std::map<std::uint64_t, Wakeup> line;  // by priority, and then by arrival

    TimePoint heard_at = TimePoint::min();  // from the store
    bool is_store_down = false;
    bool is_in_step = false;  // a task keeps it so
    bool was_used = false;    // since that task last looked

    bool is_stored() const { return bound.kind != SpendBound::Kind::run; }
    void turn() { account.turn_to(bound.period_at(Loop::current().wall_now())); }
    void wake_first() const {
      if (!line.empty()) line.begin()->second.wake();
    }
  };

  void note_use(const std::shared_ptr<Entry>& entry, Store& store);
  Task<> keep_in_step(std::shared_ptr<Entry> entry, Store& store);
  Task<> exchange(std::shared_ptr<Entry> entry, Store& store);

  std::mutex mutex_;
  BoundedTable<std::shared_ptr<Entry>> entries_{20'000};  // one that is dropped is read from the store again
  std::uint64_t arrivals_ = 0;
};

/// One call's dealings with its accounts, from its first wait until it is charged.
class SpendTable::Tab {
 public:
  struct Go {};
  struct Wait {
    TimePoint until;
    bool is_for_store = false;  // and not for other calls
  };
  /// Or the words of a refusal.
  using Ruling = std::variant<Go, Wait, std::string>;

  Tab(SpendTable& table, Store& store, Priority priority) : table_(table), store_(store), priority_(priority) {}
  Tab(const Tab&) = delete;
  ~Tab();

  /// `caller` counts only under a bound that is by caller.
  void add(const SpendBound& bound, std::string_view caller);

  /// Reserves what the call may use at the dearest of these prices, if it can go.
  Ruling ask(const Demand& demand, const std::vector<const Price*>& prices);
  /// Ends when asking again may help.
  Task<> news() const { return wakeup_->wait(); }

  /// `answer` is the usage of a whole one, if there was one.
  void settle(const Spent& charged, const Demand& demand, const std::optional<Usage>& answer);

 private:
  Ruling rule(const Spent& wanted);
  void wait_at(Entry* entry);

  SpendTable& table_;
  Store& store_;
  Priority priority_;
  std::vector<std::shared_ptr<Entry>> entries_;
  TimePoint began_ = now();
  std::uint64_t arrival_ = 0;
  Entry* waits_at_ = nullptr;
  std::optional<Wakeup> wakeup_;
  std::optional<Spent> reserved_;
};

}  // namespace backstop
