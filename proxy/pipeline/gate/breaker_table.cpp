#include "proxy/pipeline/gate/breaker_table.hpp"

#include <algorithm>

#include "proxy/async/loop.hpp"

namespace backstop {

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

}  // namespace backstop
