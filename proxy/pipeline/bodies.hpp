#pragma once

// Bodies that wrap another.

#include "policies/streams/stream_inspector.hpp"
#include "proxy/core/call.hpp"

namespace backstop {

/// Cuts a body that is silent for the call's `idle`, or outlasts its deadline.
class TimedBody : public Body {
 public:
  TimedBody(std::unique_ptr<Body> inner, Call& call) : call_(call), inner_(std::move(inner)) {}

  Task<Progress> read(std::string& out) override;

 protected:
  Task<Progress> read_inner(std::string& out, Duration longest_silence);
  void note_activity() { last_activity_ = now(); }

  Call& call_;
  Progress last_;

 private:
  std::unique_ptr<Body> inner_;
  TimePoint last_activity_ = now();
};

/// Gives a known dialect's stream in whole events, and judges it by them and not by its framing.
class EventBody final : public TimedBody {
 public:
  EventBody(std::unique_ptr<Body> inner, Call& call)
      : TimedBody(std::move(inner), call), inspector_(*call.operation.stream, call.choices()) {}

  Task<Progress> read(std::string& out) override;

  const StreamInspector& inspector() const { return inspector_; }

 private:
  Progress judge(Progress framing, std::string& out);

  StreamInspector inspector_;
  std::string unread_;
  MemoryLease lease_{answer_memory};
};

/// Puts bytes that were read from a response's stream back in front of it. `progress` is how it stood after them.
/// If they were all of it, the response becomes whole.
void put_back(Response& response, std::string bytes, Progress progress);

/// Reads a response's stream until it is over or memory says to stop, and puts the bytes back.
Task<Progress> gather(Response& response);

}  // namespace backstop
