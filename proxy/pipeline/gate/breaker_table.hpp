#pragma once

#include <mutex>

#include "policies/bounded_table.hpp"
#include "policies/gate/breaker.hpp"

namespace backstop {

/// The breaker of each upstream and model, for all workers.
class Breakers {
 public:
  struct Admission {
    Breaker::Entry entry;
    std::optional<Hold> hold;  // when it is not let in
  };

  /// `upstream` is a hash of its URL.
  Admission admit(const BreakerPolicy& policy, std::uint64_t upstream, std::string_view model);
  void record(const BreakerPolicy& policy, std::uint64_t upstream, std::string_view model, Breaker::Entry entry,
              Breaker::Result result);

  /// How many of an upstream's models have an open circuit.
  std::size_t open_count(std::uint64_t upstream);

 private:
  struct Circuit {
    std::uint64_t upstream = 0;
    Breaker breaker;
  };

  Breaker& breaker_of(std::uint64_t upstream, std::string_view model);

  std::mutex mutex_;
  BoundedTable<Circuit> circuits_{4096};
};

}  // namespace backstop
