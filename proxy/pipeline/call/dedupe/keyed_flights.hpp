#pragma once

#include <unordered_map>

#include "proxy/pipeline/call/dedupe/flight.hpp"

namespace backstop {

/// The keyed calls under way in this process, by scoped key and fingerprint.
class KeyedFlights {
 public:
  struct Joined {
    std::shared_ptr<Flight> started;                     // set when there was none, for the caller to fill
    std::unique_ptr<Flight::Subscription> subscription;  // null when the flight's first bytes are gone
  };

  Joined join(const std::string& id, std::uint64_t log_limit, TimePoint deadline);
  void remove(const std::string& id, const Flight& flight);

 private:
  std::mutex mutex_;
  std::unordered_map<std::string, std::shared_ptr<Flight>> flights_;
};

}  // namespace backstop
