#pragma once

#include <set>

#include "proxy/downstream/client_link.hpp"
#include "proxy/pipeline/router.hpp"
#include "proxy/settings/settings.hpp"

namespace backstop {

/// Whatever holds a client's connection open.
class ClientHolder {
 public:
  virtual ~ClientHolder() = default;

  /// Ends an idle connection, or in the host's cut_off phase, the call under way with an error.
  virtual void cut_off() = 0;
  virtual TimePoint idle_since() const = 0;
};

/// What the sessions of one worker share.
struct SessionHost {
  enum class Phase { serving, draining, cut_off };

  Observer& observer;
  std::shared_ptr<const Settings> settings;
  std::shared_ptr<const Router> router;
  Phase phase = Phase::serving;
  std::set<ClientHolder*> sessions;

  void enter(Phase next);

  /// Frees a few descriptors, for clients and calls that wait for one.
  void close_idle_sessions();
};

/// One application's connection: reads each call, runs it through its chain, and delivers the answer.
class Session final : private ClientHolder {
 public:
  Session(SessionHost& host, ClientLink& connection);
  Session(const Session&) = delete;
  ~Session() override { host_.sessions.erase(this); }

  Task<> run();

 private:
  void cut_off() override { connection_.stop_reading(); }
  TimePoint idle_since() const override { return idle_since_; }

  Task<> serve(std::shared_ptr<Call> call);
  Task<std::optional<Response>> answer(Call& call);
  Task<std::optional<Problem>> receive_body(Call& call, Task<Response>& handling);
  Task<> beat_until_gone(Caller& caller);
  Task<> deliver(Call& call, Response& response);
  std::optional<Response> answer_to_the_departed(Call& call) const;

  SessionHost& host_;
  ClientLink& connection_;
  TimePoint idle_since_ = never;  // while it waits for a request
  bool broken_ = false;           // so that even a polite close would mislead
};

}  // namespace backstop
