#pragma once

#include "proxy/core/call.hpp"

namespace backstop {

/// Cuts a body that is silent for the call's `idle`, or outlasts its deadline.
class TimedBody : public Body {
 public:
  /// What counts as silence.
  enum class Filler { none, blanks };

  TimedBody(std::unique_ptr<Body> inner, Call& call, Filler filler = Filler::none)
      : call_(call), inner_(std::move(inner)), filler_(filler) {}

  Task<Progress> read(std::string& out) override;

 protected:
  Task<Progress> read_inner(std::string& out, Duration longest_silence);
  void note_activity() { call_.last_heard = last_activity_ = now(); }

  Call& call_;
  Progress last_;

 private:
  std::unique_ptr<Body> inner_;
  Filler filler_;
  TimePoint last_activity_ = now();
};

}  // namespace backstop
