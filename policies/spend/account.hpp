#pragma once

#include "policies/spend/bound.hpp"

namespace backstop {

/// One process's view of one bound's counts in the current period.
class SpendAccount {
 public:
  /// Calls under way keep their reservations, and are charged in the period in which they end.
  void turn_to(std::int64_t period) {
    if (period <= period_) return;  // a clock that is set back gives nothing back
    period_ = period;
    own_ = others_ = saved_ = {};
  }

  std::int64_t period() const { return period_; }
  const Spent& own() const { return own_; }
  Spent spent() const { return own_ + others_; }

  /// Since an estimate may be far too high, it keeps back no call that would be alone.
  bool has_room(const SpendPolicy& limits, const Spent& wanted) const {
    return reserved_.calls == 0 || limits.allows(spent() + reserved_ + wanted);
  }

  /// `wanted` is of one call.
  void reserve(const Spent& wanted) { reserved_ = reserved_ + wanted; }
  void settle(const Spent& reserved, const Spent& charged) {
    reserved_ = reserved_ - reserved;
    own_ = own_ + charged;
  }

  bool is_saved() const { return own_ == saved_; }
  /// The store has taken `own`, and has that total for all processes.
  void note_saved(const Spent& own, const Spent& total) {
    saved_ = own;
    others_ = others_ + (total - own - others_);  // a store that has lost its data takes nothing back
  }

 private:
  std::int64_t period_ = 0;
  Spent own_;
  Spent saved_;
  Spent others_;
  Spent reserved_;
};

}  // namespace backstop
