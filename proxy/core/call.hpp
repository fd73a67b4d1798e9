#pragma once

#include "policies/dialects/dialect.hpp"
#include "policies/route.hpp"
#include "proxy/async/loop.hpp"
#include "proxy/core/message.hpp"
#include "proxy/core/trace.hpp"

namespace backstop {

class Handler;

/// One request on its way through the pipeline. It lives on one thread, and may outlive its client.
/// Its trace is reported when the last holder lets go.
class Call : public std::enable_shared_from_this<Call> {
 public:
  Call(Request incoming, Observer& observer);
  Call(const Call&) = delete;
  ~Call();

  const Dialect& dialect() const { return route == nullptr ? generic_dialect() : *route->dialect; }
  const Upstream& upstream() const { return route->upstreams[upstream_index]; }
  Duration elapsed() const { return now() - arrival; }

  // These read the body, so they are worked out only when asked for.
  bool repeatable();
  bool may_fall_back();
  const std::string& model();
  const std::string& upstream_model() { return upstream().model.empty() ? model() : upstream().model; }
  bool asks_for_stream();
  std::size_t choices() const;

  /// Frees the prompt, which a live stream no longer needs.
  void release_request();

  /// Sleeps, and notes why.
  Task<> wait(Duration length, WaitReason reason);

  /// Notes a wait that began at `start` and ends now.
  void note_wait(TimePoint start, WaitReason reason);

  Request request;  // its target is the part after /NAME
  TimePoint arrival = now();
  Trace trace;

  // Set by the router.
  std::shared_ptr<const void> generation;  // keeps the next three alive across a reload
  const Route* route = nullptr;
  const Policy* policy = nullptr;
  Handler* chain = nullptr;
  Operation operation;
  CallTimeouts timeouts;
  TimePoint deadline = arrival;
  TimePoint sdk_deadline = never;
  std::optional<std::string> key;
  bool via_http_proxy = false;  // the client asked for the upstream's own URL

  // Set on the way.
  int attempts_left = 0;
  std::size_t upstream_index = 0;
  AttemptRecord::Role next_role = AttemptRecord::Role::first;
  std::shared_ptr<const Payload> continuation;  // of a paused turn: it goes upstream in place of the body
  std::optional<Duration> heartbeat;            // how often the client needs a 102 while it waits
  bool client_left = false;
  bool may_have_acted = false;  // in any attempt that has ended

 private:
  void inspect_json(const std::function<void(JsonView)>& inspector) const;

  Observer& observer_;
  std::optional<bool> repeatable_;
  std::optional<std::string> model_;
};

/// One layer of the pipeline. A layer may call the next one any number of times, and never sees a socket.
class Handler {
 public:
  virtual ~Handler() = default;
  virtual Task<Outcome> handle(Call& call) = 0;
};

using HandlerPtr = std::unique_ptr<Handler>;

}  // namespace backstop
