#pragma once

#include <atomic>
#include <list>

#include "proxy/async/signal.hpp"

namespace backstop {

/// Lets a number of attempts run at once, and queues the rest in order.
class InFlightLimit {
 public:
  /// A place in the queue, and then one of the running. Destroying it gives up either.
  class Ticket {
   public:
    Ticket(InFlightLimit& limit, int at_most);
    Ticket(const Ticket&) = delete;
    ~Ticket();

    bool admitted() const { return admitted_; }
    Task<> admission() const { return wakeup_.wait(); }

   private:
    friend InFlightLimit;

    InFlightLimit& limit_;
    Wakeup wakeup_;
    std::atomic<bool> admitted_ = false;
    std::list<Ticket*>::iterator place_;
  };

  struct Load {
    int running = 0;
    std::size_t queued = 0;
  };

  Load load();

 private:
  void admit_queued(const Ticket* newcomer);

  std::mutex mutex_;
  int at_most_ = 0;
  int running_ = 0;
  std::list<Ticket*> queue_;
};

}  // namespace backstop
