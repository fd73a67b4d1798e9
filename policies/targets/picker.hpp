#pragma once

#include <vector>

#include "policies/gate/applicant.hpp"
#include "policies/retry/verdict.hpp"

namespace backstop {

/// Decides where one call goes next. Whether it goes at all, and after what backoff, is for the retry policy above it.
/// What all calls know of a target is in its gate, and reaches the picker as the verdict on an attempt held back.
class Picker {
 public:
  /// Why a gate last sent this call elsewhere, from the mildest.
  enum class Barrier { none, busy, down };

  /// What this call knows of one target.
  struct Standing {
    bool is_fallback = false;
    bool is_ruled_out = false;  // for the rest of the call
    bool has_failed = false;
    std::optional<TimePoint> ready_at;
    Duration slack{};  // the most jitter that a wait for ready_at may gain
    WaitReason reason = WaitReason::backoff;
    bool is_probing = false;
    Barrier barrier = Barrier::none;
  };

  /// Takes each of the route's targets, and the one that the first attempt went to.
  Picker(const Policy& policy, std::vector<Standing> targets, std::size_t first);

  /// Learns from a failed attempt at the current target.
  void hear(const Verdict& verdict, TimePoint now);

  bool current_is_ruled_out() const { return targets_[current_].is_ruled_out; }
  bool has_any_target() const;

  /// Null unless the current target is a fallback, and the primary has failed before it.
  const Verdict* primarys_failure() const;

  /// The current target while it has tries left and is ready by `latest_to_stay`. Else the next in turn that has not
  /// asked for time, or the one ready first.
  std::size_t pick(const Verdict& last, TimePoint now, TimePoint latest_to_stay) const;
  const Standing& standing_of(std::size_t target) const { return targets_[target]; }

  /// Makes it the current target, and gives whether its gate could send the call to a better one.
  Elsewhere move_to(std::size_t target, TimePoint now);

 private:
  void rule_out_current(const Verdict& verdict);
  void note_wait(const Verdict& verdict, TimePoint now);
  bool has_way_round(Barrier barrier, TimePoint now) const;

  const Policy* policy_;
  std::vector<Standing> targets_;
  std::size_t current_;
  int tries_here_ = 0;  // in a row
  std::optional<Verdict> primarys_failure_;
};

}  // namespace backstop
