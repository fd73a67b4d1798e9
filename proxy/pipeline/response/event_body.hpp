#pragma once

#include "policies/dialects/answer_reader.hpp"
#include "policies/streams/stream_inspector.hpp"
#include "proxy/pipeline/response/timed_body.hpp"

namespace backstop {

/// Gives a known dialect's stream in whole events, and judges it by them and not by its framing.
class EventBody final : public TimedBody {
 public:
  EventBody(std::unique_ptr<Body> inner, Call& call, std::size_t attempt)
      : TimedBody(std::move(inner), call),
        inspector_(*call.operation().stream, call.facts.choices()),
        attempt_(attempt) {}

  EventBody(const EventBody&) = delete;
  ~EventBody() override;

  Task<Progress> read(std::string& out) override;

  const StreamInspector& inspector() const { return inspector_; }

 private:
  void read_foreign(std::string_view bytes);
  Duration longest_silence() const;
  Progress progress_after(Progress framing, std::string& out);

  StreamInspector inspector_;
  std::unique_ptr<AnswerReader> foreign_reader_;  // made once the stream proves to be of another kind
  std::size_t attempt_;
  std::string unread_;
  MemoryLease lease_;
};

}  // namespace backstop
