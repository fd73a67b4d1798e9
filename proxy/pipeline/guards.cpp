#include "proxy/pipeline/guards.hpp"

namespace backstop {

void SharedBudget::count_call() {
  const std::scoped_lock lock(mutex_);
  budget_.count_call(now());
}

bool SharedBudget::try_spend(const BudgetPolicy& policy) {
  const std::scoped_lock lock(mutex_);
  return budget_.try_spend(policy, now());
}

Breaker& Breakers::breaker_of(std::uint64_t upstream, std::string_view model) {
  Circuit& circuit = circuits_[upstream * 31 + std::hash<std::string_view>()(model)];
  circuit.upstream = upstream;
  return circuit.breaker;
}

Breakers::Admission Breakers::admit(const BreakerPolicy& policy, std::uint64_t upstream, std::string_view model) {
  const std::scoped_lock lock(mutex_);
  Breaker& breaker = breaker_of(upstream, model);
  const TimePoint time = now();
  const auto entry = breaker.admit(policy, time);
  if (entry == Breaker::Entry::pass || entry == Breaker::Entry::probe) return {entry};
  return {entry, breaker.hold(policy, time)};
}

void Breakers::record(const BreakerPolicy& policy, std::uint64_t upstream, std::string_view model, Breaker::Entry entry,
                      Breaker::Result result) {
  const std::scoped_lock lock(mutex_);
  breaker_of(upstream, model).record(policy, now(), entry, result);
}

std::size_t Breakers::open_count(std::uint64_t upstream) {
  const std::scoped_lock lock(mutex_);
  return static_cast<std::size_t>(std::count_if(circuits_.begin(), circuits_.end(), [&](const auto& entry) {
    return entry.second.upstream == upstream && entry.second.breaker.is_open();
  }));
}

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

InFlightLimit::Ticket::Ticket(InFlightLimit& limit, int at_most) : limit_(limit) {
  const std::scoped_lock lock(limit_.mutex_);
  limit_.at_most_ = at_most;
  place_ = limit_.queue_.insert(limit_.queue_.end(), this);
  limit_.admit_queued(this);
}

InFlightLimit::Ticket::~Ticket() {
  const std::scoped_lock lock(limit_.mutex_);
  if (admitted_) {
    --limit_.running_;
  } else {
    limit_.queue_.erase(place_);
  }
  limit_.admit_queued(nullptr);
}

void InFlightLimit::admit_queued(const Ticket* newcomer) {
  for (; running_ < at_most_ && !queue_.empty(); queue_.pop_front()) {
    ++running_;
    queue_.front()->admitted_ = true;
    if (queue_.front() != newcomer) queue_.front()->wakeup_.wake();
  }
}

InFlightLimit::Load InFlightLimit::load() {
  const std::scoped_lock lock(mutex_);
  return {running_, queue_.size()};
}

}  // namespace backstop
