#pragma once

#include "proxy/core/layer.hpp"
#include "proxy/core/transport.hpp"

namespace backstop {

/// Keeps a call's history and its trace true however an attempt ends, by cancellation too.
class AttemptNote {
 public:
  AttemptNote(Call& call, const AttemptPlan& plan, const Exchange& exchange);
  AttemptNote(const AttemptNote&) = delete;
  ~AttemptNote();

  AttemptRecord& record() { return call_.trace.attempts[index_]; }

  /// Also marks the response as this attempt's.
  void note_head(Response& response);
  void ended_with(const Outcome& outcome);

 private:
  /// With no verdict, it was cancelled.
  void close(AttemptRecord::State state, const Verdict* verdict);

  Call& call_;
  const Exchange& exchange_;
  int index_;
  bool is_closed_ = false;
};

}  // namespace backstop
