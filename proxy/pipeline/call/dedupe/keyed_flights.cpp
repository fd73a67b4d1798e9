#include "proxy/pipeline/call/dedupe/keyed_flights.hpp"

namespace backstop {

KeyedFlights::Joined KeyedFlights::join(const std::string& id, std::uint64_t log_limit, TimePoint deadline) {
  const std::scoped_lock lock(mutex_);
  auto& flight = flights_[id];
  if (flight) return {nullptr, flight->subscribe(deadline)};
  flight = std::make_shared<Flight>(log_limit);
  return {flight, flight->subscribe(never)};  // the flight itself keeps to its first caller's deadline
}

void KeyedFlights::remove(const std::string& id, const Flight& flight) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = flights_.find(id); found != flights_.end() && found->second.get() == &flight)
    flights_.erase(found);
}

}  // namespace backstop
