#pragma once

#include "proxy/async/loop.hpp"
#include "proxy/core/admission.hpp"
#include "proxy/core/caller.hpp"
#include "proxy/core/message.hpp"
#include "proxy/core/trace.hpp"

namespace backstop {

/// One request on its way through the pipeline. It lives on one thread, and may outlive its client.
/// Its trace is reported when the last holder lets go.
class Call : public std::enable_shared_from_this<Call> {
 public:
  Call(Request incoming, Admission admitted, Observer& observer);
  Call(const Call&) = delete;
  ~Call();

  const Route& route() const { return *admission.route; }
  const Policy& policy() const { return *admission.policy; }
  const Operation& operation() const { return admission.operation; }
  const CallTimeouts& timeouts() const { return admission.timeouts; }
  const Dialect& dialect() const { return admission.route ? *route().dialect : generic_dialect(); }
  const Upstream& upstream() const { return route().upstreams[upstream_index]; }
  TimePoint deadline() const { return arrival + timeouts().total; }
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

  const Admission admission;
  const TimePoint arrival = now();
  Request request;  // its target is the part after /NAME
  Caller caller{arrival, timeouts().sdk_patience()};
  Trace trace;

  // Set on the way.
  int attempts_left = 0;
  std::size_t upstream_index = 0;
  AttemptRecord::Role next_role = AttemptRecord::Role::first;
  std::shared_ptr<const Payload> continuation;  // of a paused turn: it goes upstream in place of the body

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
