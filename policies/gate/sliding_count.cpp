#include "policies/gate/sliding_count.hpp"

namespace backstop {

void SlidingCount::add(TimePoint now, Duration window) {
  const auto number = slot_number(now, window);
  Slot& slot = slots_.at(static_cast<std::size_t>(number) % slots_.size());
  slot = {number, slot.number == number ? slot.events + 1 : 1};
}

void SlidingCount::take_back(TimePoint added, Duration window) {
  const auto number = slot_number(added, window);
  Slot& slot = slots_.at(static_cast<std::size_t>(number) % slots_.size());
  if (slot.number == number && slot.events > 0) --slot.events;
}

std::uint64_t SlidingCount::sum(TimePoint now, Duration window, std::int64_t slots) const {
  const auto newest = slot_number(now, window);
  std::uint64_t events = 0;
  for (const Slot& slot : slots_) {
    // One slot ahead is allowed, since another thread may have read the clock a moment later.
    if (slot.number > newest - slots && slot.number <= newest + 1) events += slot.events;
  }
  return events;
}

}  // namespace backstop
