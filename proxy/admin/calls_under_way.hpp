#pragma once

#include <map>
#include <span>

#include "proxy/async/loop.hpp"
#include "proxy/telemetry/call_filter.hpp"

namespace backstop {

/// The calls of all workers at one moment.
struct CallsUnderWay {
  struct Entry {
    Trace trace;                      // whose length is its age
    std::optional<Duration> silence;  // where it waits for its upstream
  };

  struct Counts {
    long calls = 0;
    long silent = 0;     // for a suspicious time
    long receiving = 0;  // a response, or tunnelling
    long waiting = 0;    // for us
    Duration longest_silence{};

    Counts& operator+=(const Counts& more);
  };

  std::vector<Entry> listed;  // of those that match: the longest silent first, and then the oldest
  long matching = 0;
  std::map<std::pair<std::string, std::string>, Counts> by_route_and_model;  // whatever the filter
  bool is_complete = true;                                                   // unless a worker was too busy to say
};

/// Asks each worker, so that calls need no lock.
Task<CallsUnderWay> calls_under_way(std::span<const std::shared_ptr<Mailbox>> workers, CallFilter filter,
                                    std::size_t at_most);

}  // namespace backstop
