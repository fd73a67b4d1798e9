#pragma once

#include <atomic>
#include <list>
#include <mutex>

#include "proxy/async/signal.hpp"

namespace backstop {

/// Lets a number of attempts run at once, and queues the rest in order.
class InFlightLimit {
 public:
  /// A place in the queue, and then one of the running. Destroying it gives up either.
  class Ticket {
   public:
    enum class State { queued, admitted, too_late };

    /// Its attempt is of use only if it ends by `deadline`.
    Ticket(InFlightLimit& limit, int at_most, TimePoint deadline);
    Ticket(const Ticket&) = delete;
    ~Ticket();

    State state() const { return state_; }
    /// Ends when it is no longer queued.
    Task<> turn() const { return wakeup_.wait(); }
    /// Says that its attempt got a whole answer, so that its time is a fair sample.
    void note_success() { succeeded_ = true; }

   private:
    friend InFlightLimit;

    InFlightLimit& limit_;
    Wakeup wakeup_;
    std::atomic<State> state_ = State::queued;
    std::list<Ticket*>::iterator place_;
    TimePoint since_ = now();  // in this state
    TimePoint deadline_;
    bool succeeded_ = false;
  };

  struct Load {
    int running = 0;
    std::size_t queued = 0;
  };

  Load load();

 private:
  void admit_queued(const Ticket* newcomer);
  bool is_too_late(const Ticket& ticket, TimePoint time) const;

  std::mutex mutex_;
  int at_most_ = 0;
  int running_ = 0;
  std::list<Ticket*> queue_;
  Duration usual_time_{};  // of an attempt
};

}  // namespace backstop
