#include "proxy/pipeline/attempt/gate/gate_table.hpp"

namespace backstop {

Gate::Ruling SharedGate::ask(WakeableApplicant& applicant) {
  const std::scoped_lock lock(mutex_);
  const TimePoint time = now();
  const Gate::Load before = gate_.load(time);
  const Gate::Ruling ruling = gate_.ask(applicant, time);
  const bool waits = std::holds_alternative<Gate::Wait>(ruling);
  if (waits && !applicant.wakeup) applicant.wakeup.emplace();
  // Asking in vain wakes nobody, or the first of each line would wake the other for ever.
  if (!waits || gate_.load(time) != before) wake_next(&applicant, time);
  return ruling;
}

void SharedGate::wake_next(const Applicant* actor, TimePoint time) const {
  for (const Applicant* next : gate_.next_in_line(time)) {
    if (next == nullptr || next == actor) continue;
    if (const auto& wakeup = static_cast<const WakeableApplicant*>(next)->wakeup) wakeup->wake();
  }
}

std::shared_ptr<SharedGate> GateTable::gate(std::uint64_t key, const std::string& route, std::size_t upstream,
                                            const std::string& model) {
  const std::scoped_lock lock(mutex_);
  Entry& entry = gates_[key];
  if (!route.empty() && (entry.user.route != route || entry.user.upstream != upstream))
    entry.user = {route, upstream, model};
  return entry.gate;
}

void GateTable::adopt_cooldown(std::uint64_t key, Duration hint) {
  gate(key, {}, 0, {})->change(nullptr, [hint](Gate& gate, TimePoint time) { gate.cool_down(hint, time); });
}

std::vector<std::pair<std::uint64_t, GateTable::Entry>> GateTable::entries() {
  const std::scoped_lock lock(mutex_);
  return {gates_.begin(), gates_.end()};
}

void GateTable::add_to(Totals& totals, std::string_view route, std::size_t upstream) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [key, entry] : gates_) {
    if (!route.empty() && (entry.user.route != route || entry.user.upstream != upstream)) continue;
    const Gate::Load load = entry.gate->look([](const Gate& gate, TimePoint time) { return gate.load(time); });
    totals.down += load.is_down ? 1 : 0;
    totals.cooling_down += load.is_cooling_down ? 1 : 0;
    totals.parked += load.parked;
    totals.paced += load.paced;
    totals.out += load.is_out ? 1 : 0;
  }
}

}  // namespace backstop
