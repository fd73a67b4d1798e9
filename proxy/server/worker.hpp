#pragma once

#include "proxy/core/file_descriptor.hpp"
#include "proxy/downstream/session.hpp"
#include "proxy/net/event_loop.hpp"

namespace backstop {

/// A thread that serves connections, with a router and connection pools of its own. Any thread may call its methods.
class Worker {
 public:
  Worker(std::shared_ptr<const Settings> settings, SharedState& shared, Observer& observer,
         std::atomic<int>& connections);

  /// Makes this the worker that accepts, and deals connections out to `workers` in turn.
  void listen(FileDescriptor listening, std::vector<Worker*> workers);

  void reconfigure(std::shared_ptr<const Settings> settings);
  void enter(SessionHost::Phase phase);
  const std::shared_ptr<Mailbox>& mailbox() const { return thread_.mailbox(); }

 private:
  struct State;

  Task<> run(std::shared_ptr<const Settings> settings, Observer& observer);
  void configure(std::shared_ptr<const Settings> settings);
  /// With `has_room`, the connection has been counted already. Without, it is turned away.
  void adopt(FileDescriptor socket, bool has_room);
  Task<> accept(FileDescriptor listening, std::vector<Worker*> workers);
  Task<> serve(FileDescriptor socket, bool has_room);

  SharedState& shared_;
  std::atomic<int>& connections_;
  State* state_ = nullptr;  // lives on thread_
  LoopThread thread_;
};

}  // namespace backstop
