#include "proxy/pipeline/call/spend/spend_table.hpp"

#include <algorithm>

#include "proxy/core/sha256.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

// The first two add up to how old another replica's news can be.
constexpr Duration time_between_exchanges = 500ms;
constexpr Duration counts_stay_fresh = 1200ms;
constexpr Duration longest_wait_for_store = 1s;
constexpr Duration clock_skew = 1min;

}  // namespace

std::vector<SpendTable::Standing> SpendTable::standings() {
  const std::scoped_lock lock(mutex_);
  std::vector<Standing> all;
  for (const auto& [key, entry] : entries_) {
    entry->turn();
    all.push_back({entry->bound.counts, entry->caller, entry->account.spent(), entry->line.size()});
  }
  return all;
}

Task<> SpendTable::save(Store& store) {
  std::vector<Task<>> exchanges;
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& [key, entry] : entries_) {
      if (entry->is_stored() && !entry->account.is_saved()) exchanges.push_back(exchange(entry, store));
    }
  }
  for (Task<>& each : exchanges) each.start();
  for (Task<>& each : exchanges) co_await each;
}

/// Call it without the lock.
void SpendTable::note_use(const std::shared_ptr<Entry>& entry, Store& store) {
  {
    const std::scoped_lock lock(mutex_);
    entry->was_used = true;
    if (!entry->is_stored() || std::exchange(entry->is_in_step, true)) return;
  }
  Loop::current().spawn(keep_in_step(entry, store));
}

Task<> SpendTable::keep_in_step(std::shared_ptr<Entry> entry, Store& store) {
  for (bool goes_on = true; goes_on;) {
    co_await exchange(entry, store);
    co_await sleep_for(time_between_exchanges);
    const std::scoped_lock lock(mutex_);
    goes_on = entry->is_in_step = entry->was_used || !entry->account.is_saved();
  }
}

Task<> SpendTable::exchange(std::shared_ptr<Entry> entry, Store& store) {
  std::unique_lock lock(mutex_);
  entry->turn();
  entry->was_used = false;
  const std::int64_t period = entry->account.period();
  const WallTime wall = Loop::current().wall_now();
  const Tally tally{Sha256().add(entry->name).add(std::to_string(period)).digest(), entry->writer, entry->account.own(),
                    entry->bound.end_of_period(wall) - wall + clock_skew};
  const TimePoint began = now();
  lock.unlock();

  const std::optional<Spent> total = co_await store.add_up(tally);

  lock.lock();
  entry->is_store_down = !total;
  if (total && period == entry->account.period()) entry->account.note_saved(tally.spent, *total);
  // A slow store must not make every call wait for news that is stale when it comes.
  if (total) entry->heard_at = std::max(began, now() - time_between_exchanges);
  entry->wake_first();
}

SpendTable::Tab::~Tab() {
  const std::scoped_lock lock(table_.mutex_);
  wait_at(nullptr);
}

void SpendTable::Tab::add(const SpendBound& bound, std::string_view caller) {
  const bool is_by_caller = bound.limits.by == SpendBy::caller;
  std::string name = Sha256().add_field(bound.counts).add_field(is_by_caller ? caller : "").digest();

  const std::scoped_lock lock(table_.mutex_);
  std::shared_ptr<Entry>& entry = table_.entries_[std::hash<std::string>()(name)];
  if (!entry) entry = std::make_shared<Entry>(Entry{bound, name, is_by_caller ? to_hex(name.substr(0, 4)) : ""});
  if (std::exchange(entry->bound.limits, bound.limits) != bound.limits) entry->wake_first();
  entries_.push_back(entry);
  arrival_ = ++table_.arrivals_ | (priority_ == Priority::high ? 0 : std::uint64_t{1} << 63U);
}

SpendTable::Tab::Ruling SpendTable::Tab::ask(const Demand& demand, const std::vector<const Price*>& prices) {
  if (entries_.empty()) return Go{};
  std::unique_lock lock(table_.mutex_);
  const Usage usage = entries_.front()->forecast.of(demand);
  Spent wanted{1, usage.input + usage.output};
  for (const Price* price : prices) wanted.cost = std::max(wanted.cost, price->cost_of(usage));
  Ruling ruling = rule(wanted);
  lock.unlock();

  if (std::holds_alternative<std::string>(ruling)) return ruling;
  for (const auto& entry : entries_) table_.note_use(entry, store_);
  return ruling;
}

SpendTable::Tab::Ruling SpendTable::Tab::rule(const Spent& wanted) {
  const WallTime wall = Loop::current().wall_now();
  for (const auto& entry : entries_) {
    entry->turn();
    if (!entry->bound.limits.limit_reached_by(entry->account.spent()).empty())
      return entry->bound.refusal(entry->account.spent(), wall);
  }

  for (const auto& entry : entries_) {
    const bool is_stale = entry->is_stored() && !entry->is_store_down && entry->heard_at < now() - counts_stay_fresh;
    const bool awaits_store = is_stale && entry->bound.limits.has_limit() && now() < began_ + longest_wait_for_store;
    const bool is_behind = !entry->line.empty() && entry->line.begin()->first < arrival_;
    const bool has_room = entry->account.has_room(entry->bound.limits, wanted);
    if (!awaits_store && !is_behind && has_room) continue;
    wait_at(entry.get());
    if (awaits_store) return Wait{began_ + longest_wait_for_store, true};
    return Wait{now() + (entry->bound.end_of_period(wall) - wall)};
  }

  wait_at(nullptr);
  for (const auto& entry : entries_) entry->account.reserve(wanted);
  reserved_ = wanted;
  return Go{};
}

/// It stands in one line at a time, or one caller's bound would hold up the rest of a run.
void SpendTable::Tab::wait_at(Entry* entry) {
  if (entry == waits_at_) return;
  if (Entry* left = std::exchange(waits_at_, entry)) {
    left->line.erase(arrival_);
    left->wake_first();
  }
  if (entry != nullptr) entry->line.emplace(arrival_, wakeup_ ? *wakeup_ : wakeup_.emplace());
}

void SpendTable::Tab::settle(const Spent& charged, const Demand& demand, const std::optional<Usage>& answer) {
  if (!reserved_) return;
  for (const auto& entry : entries_) {
    {
      const std::scoped_lock lock(table_.mutex_);
      entry->turn();
      entry->account.settle(*reserved_, charged);
      if (answer) entry->forecast.learn(demand, *answer);
      entry->wake_first();
    }
    table_.note_use(entry, store_);
  }
}

}  // namespace backstop
