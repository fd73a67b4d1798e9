#pragma once

#include "policies/framing/framer.hpp"

namespace backstop {

/// Knows some kinds of stream by an early event, wherever they are served, and that an event must close each.
class KnownEnding {
 public:
  /// `is_complete` is false for the start of an event that is too long to keep.
  void note(const Event& event, bool is_complete);

  /// Whether no later event can change anything.
  bool is_settled() const;

  bool is_missing() const { return kind_ != nullptr && !is_closed_ && !may_be_closed_; }

  struct Kind;

 private:
  const Kind* kind_ = nullptr;
  int strangers_ = 0;  // events before it was known
  bool is_closed_ = false;
  bool may_be_closed_ = false;  // by the latest event, which we could not read to its end
};

}  // namespace backstop
