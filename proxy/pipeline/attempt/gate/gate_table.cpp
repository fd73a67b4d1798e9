#include "proxy/pipeline/attempt/gate/gate_table.hpp"

namespace backstop {

Gate::Ruling SharedGate::ask(WakeableApplicant& applicant) {
  const std::scoped_lock lock(mutex_);
  const TimePoint time = now();
  const auto before = gate_.next_in_line();
  const Gate::Ruling ruling = gate_.ask(applicant, time);
  const bool waits = std::holds_alternative<Gate::Wait>(ruling);
  if (waits && !applicant.wakeup) applicant.wakeup.emplace();
  // Asking in vain wakes nobody, or the first of each line would wake the other for ever.
  if (!waits || gate_.next_in_line() != before) wake_next(&applicant);
  return ruling;
}

void SharedGate::wake_next(const Applicant* actor) const {
  for (const Applicant* next : gate_.next_in_line()) {
    if (next == nullptr || next == actor) continue;
    if (const auto& wakeup = static_cast<const WakeableApplicant*>(next)->wakeup) wakeup->wake();
  }
}

std::shared_ptr<SharedGate> GateTable::gate(std::uint64_t key, const User& user, const std::string& model) {
  constexpr std::size_t most_users = 64;
  const std::scoped_lock lock(mutex_);
  Entry& entry = gates_[key];
  if (std::ranges::count(entry.users, user.id, &User::id) == 0) {
    if (entry.users.size() == most_users) entry.users.erase(entry.users.begin());
    entry.users.push_back(user);
    entry.model = model;
  }
  return entry.gate;
}

void GateTable::adopt_cooldown(std::uint64_t key, Duration hint) {
  const std::scoped_lock lock(mutex_);
  gates_[key].gate->change(nullptr, [hint](Gate& gate, TimePoint time) { gate.cool_down(hint, time); });
}

std::vector<std::pair<std::uint64_t, GateTable::Entry>> GateTable::entries() {
  const std::scoped_lock lock(mutex_);
  return {gates_.begin(), gates_.end()};
}

void GateTable::add_to(Totals& totals, std::string_view route, std::size_t upstream) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [key, entry] : gates_) {
    if (route.empty())
      totals.cooling_down +=
          entry.gate->look([](const Gate& gate, TimePoint time) { return gate.is_cooling_down(time); }) ? 1 : 0;
    for (const User& user : entry.users) {
      if (!route.empty() && (user.route != route || user.upstream != upstream)) continue;
      const Gate::Load load =
          entry.gate->look([&](const Gate& gate, TimePoint time) { return gate.load(user.id, time); });
      totals.down += load.is_down ? 1 : 0;
      totals.parked += load.parked;
      totals.paced += load.paced;
      totals.out += load.is_out ? 1 : 0;
    }
  }
}

}  // namespace backstop
