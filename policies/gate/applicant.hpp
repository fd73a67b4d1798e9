#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <tuple>

#include "policies/gate/token_estimate.hpp"
#include "policies/policy.hpp"

namespace backstop {

/// For which troubles at an upstream a call has another one to try.
struct Elsewhere {
  bool if_busy = false;
  bool if_down = false;
  bool if_out = false;
};

/// How an attempt got past a gate's cool-down.
enum class CooldownExit {
  freely,
  in_place_of_one,  // that has ended, which is right where the limit is on calls under way
  after_pause,      // ever faster, until the next 429
  excused,          // most calls succeed, so it sits out no more than one hint
};

/// An attempt that asks to pass a gate. It must not move or change while it waits there.
struct Applicant {
  const Policy* policy = nullptr;
  std::uint64_t call = 0;  // the same for all the attempts and resends of a call
  TimePoint arrival;       // of its call, which is its place in any line
  TimePoint latest;        // that it can wait until
  TimePoint end_of_backoff;
  std::uint64_t user = 0;  // its route and target, since several may share a gate
  PromptSize prompt;
  int attempts_left = 1;  // with this one
  Elsewhere elsewhere;
  std::size_t lines = 1;  // that its call waits in at once, one for each member of a pool
  double draw = 0;        // uniform in [0, 1)
  bool is_first = true;
  bool is_urgent = false;
  bool has_spare_key = false;       // of a member or a fallback, and not the one that its caller meant
  bool may_park = false;            // it has failed here, and its policy waits an outage out
  bool was_refused = false;         // by a 429, at its latest attempt
  bool has_cooled_down = false;     // it has waited for a 429 already
  bool is_out_of_patience = false;  // a resend of a call that was held for as long as any may be

  // The gate's own notes.
  std::uint64_t serial = 0;
  bool is_past_parking = false;
  TimePoint in_line_since;
  std::optional<TimePoint> cooled_down_at;
  CooldownExit exit{};
  std::uint64_t place = 0;  // among those that went in place of another
};

struct OldestFirst {
  bool operator()(const Applicant* a, const Applicant* b) const {
    return std::tie(a->arrival, a->serial) < std::tie(b->arrival, b->serial);
  }
};

}  // namespace backstop
