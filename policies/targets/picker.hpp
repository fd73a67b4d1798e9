#pragma once

#include <optional>
#include <vector>

#include "policies/gate/applicant.hpp"
#include "policies/policy.hpp"
#include "policies/retry/verdict.hpp"
#include "policies/route.hpp"

namespace backstop {

/// How a call is tied to the members of its pool.
enum class Bond {
  none,     // any will do, though in its own order
  in_turn,  // it begins at the first, and leaves that as it would a primary
  seeking,  // one of them holds what it names, and we do not know which
};

/// The members that a call may go to, from its first choice on.
struct Course {
  std::vector<std::size_t> members;
  Bond bond = Bond::in_turn;
};

/// Where an attempt is to go. Targets are numbered as in their route.
struct Destination {
  std::size_t target = 0;
  std::vector<std::size_t> equals;  // that take it if they have room sooner
  Elsewhere elsewhere;
  Move moved = Move::none;
  bool failed_there = false;
};

/// Decides where one call goes next. Whether it goes at all, and after what backoff, is for the retry policy above it.
/// What all calls know of a target is in its gate, and reaches the picker as the verdict on an attempt held back.
class Picker {
 public:
  /// Why a gate last sent this call elsewhere, from the mildest.
  enum class Barrier { none, busy, down, out };

  /// What this call knows of one target.
  struct Standing {
    std::size_t target = 0;
    Target::Role role = Target::Role::primary;
    bool is_ruled_out = false;  // for the rest of the call
    bool has_failed = false;
    std::optional<TimePoint> ready_at;
    Duration slack{};  // the most jitter that a wait for ready_at may gain
    WaitReason reason = WaitReason::backoff;
    bool is_probing = false;
    Barrier barrier = Barrier::none;

    bool is_member() const { return role == Target::Role::member; }
    bool is_fallback() const { return role == Target::Role::fallback; }
  };

  /// Takes the targets that the call may go to, in order.
  Picker(const Policy& policy, std::vector<Standing> targets, Bond bond)
      : policy_(&policy), targets_(std::move(targets)), bond_(bond) {}

  /// Learns from a failed attempt at a target, which becomes the current one. Gives whether that only showed the call
  /// to be at the wrong member, which costs it no attempt.
  bool hear(std::size_t target, const Verdict& verdict, bool repeatable, TimePoint now);

  bool current_is_ruled_out() const { return targets_[current_].is_ruled_out; }
  bool has_any_target() const;

  /// Null unless the current target is a fallback, and the primary or a member has failed before it.
  const Verdict* primarys_failure() const;

  /// The current target while it has tries left and is ready by `latest_to_stay`. Else the one that is ready first: a
  /// member that is yet to be tried, then such a fallback, and then the next in turn.
  const Standing& pick(const Verdict& last, TimePoint now, TimePoint latest_to_stay) const;

  /// Makes it the current target, for an attempt that leaves at `time`.
  Destination move_to(const Standing& next, const Verdict& last, TimePoint now, TimePoint time);

 private:
  void rule_out_current(const Verdict& verdict);
  void note_wait(const Verdict& verdict, TimePoint now);
  bool has_way_round(Barrier barrier, TimePoint now) const;

  const Policy* policy_;
  std::vector<Standing> targets_;
  Bond bond_;
  std::size_t current_ = 0;
  int tries_here_ = 0;  // in a row
  std::optional<Verdict> primarys_failure_;
};

}  // namespace backstop
