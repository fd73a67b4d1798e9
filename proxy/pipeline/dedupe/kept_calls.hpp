#pragma once

#include "proxy/pipeline/dedupe/flight.hpp"

namespace backstop {

/// The calls whose SDK timed out, each waiting for that SDK to send it again.
class KeptCalls {
 public:
  struct Kept {
    std::shared_ptr<Flight> flight;
    std::string identity;  // empty while it is being worked out
    int retry_count = 0;   // of the request that last had it
    TimePoint until;       // how long it waits to be taken
    bool taken = false;
  };

  using KeptPtr = std::shared_ptr<Kept>;

  bool empty() const { return count_ == 0; }

  KeptPtr keep(std::shared_ptr<Flight> flight, int retry_count, TimePoint until);
  void identify(Kept& kept, std::string identity);
  bool all_identified();

  /// Takes a call with this identity that an earlier try left behind.
  KeptPtr take(const std::string& identity, int retry_count);

  /// Gives a taken call back. It waits for another taker `until` then, which may be past.
  void give_back(Kept& kept, TimePoint until);

  /// Removes the call if nobody has it and nobody can come for it. Gives whether it did.
  bool remove_if_unwanted(const KeptPtr& kept);
  void remove(const KeptPtr& kept);

 private:
  std::mutex mutex_;
  std::vector<KeptPtr> calls_;
  std::atomic<std::size_t> count_ = 0;
};

}  // namespace backstop
