#pragma once

#include <vector>

#include "policies/gate/applicant.hpp"
#include "policies/gate/shadow_bucket.hpp"
#include "policies/gate/token_estimate.hpp"

namespace backstop {

/// Lets attempts leave, in order, at the rate that the account allows.
class Pacer {
 public:
  /// What one attempt was charged, and the totals with it.
  struct Receipt {
    double text_bytes = 0;
    Cost cost{};
    Cost spent{};
    Cost leeway{};
  };

  /// What is left of a limit, by our count.
  struct Allowance {
    Metered metered;
    double left;
    double limit;
  };

  /// Of each limit that is known.
  std::vector<Allowance> allowances(TimePoint now) const;

  /// When it may leave: now, a time to ask again, or never while others are ahead of it. Until now, it is in line.
  TimePoint turn_of(Applicant& applicant, TimePoint now);
  /// The least that it will wait.
  Duration least_wait(const Applicant& applicant, TimePoint now) const;
  /// Whether the limit itself has room for it, whatever the line and the reserve.
  bool has_room(const Applicant& applicant, TimePoint now) const;
  bool has_stated_room(const Applicant& applicant, TimePoint now) const;
  bool knows_a_limit(TimePoint now) const;
  bool last_was_refused() const { return last_was_refused_; }
  bool has_line() const { return !line_.empty(); }

  void leave(Applicant& applicant);
  Applicant* first_in_line() const { return line_.empty() ? nullptr : *line_.begin(); }
  const auto& line() const { return line_; }

  /// Every attempt that leaves is charged, paced or not, and then ends.
  Receipt charge(const Applicant& applicant, TimePoint now);
  void note_end() { --in_flight_; }
  void note_limits(const Receipt& receipt, TimePoint sent, const RateLimits& limits, TimePoint now);
  /// A failed attempt used no tokens. Call it before note_limits().
  void refund(const Receipt& receipt, TimePoint now);
  void note_answer(bool refused, TimePoint now);
  void note_usage(const Receipt& receipt, const Usage& usage, TimePoint now);

 private:
  struct UrgentFirst {
    bool operator()(const Applicant* a, const Applicant* b) const {
      return a->is_urgent != b->is_urgent ? a->is_urgent : OldestFirst()(a, b);
    }
  };

  TimePoint room_at(const Cost& cost, ShadowBucket::Care care, TimePoint now, const Cost& ahead = {}) const;

  static constexpr ShadowBucket::Margins of_requests{0.02, 1};
  static constexpr ShadowBucket::Margins of_tokens{0.08, 1000};  // which we only estimate, and Anthropic rounds

  std::array<ShadowBucket, metered_count> learnt_{ShadowBucket(of_requests), ShadowBucket(of_tokens),
                                                  ShadowBucket(of_tokens), ShadowBucket(of_tokens)};
  ShadowBucket stated_requests_{of_requests};
  ShadowBucket stated_tokens_{of_tokens};
  TokenEstimate estimate_;
  Cost spent_{};
  Cost leeway_{};           // some vendors count all of max_tokens, however short the answer
  double newest_read_ = 0;  // the place among our sends of the one whose answer gave the latest reading
  int in_flight_ = 0;
  bool last_was_refused_ = false;

  std::set<Applicant*, UrgentFirst> line_;
  double bytes_in_line_ = 0;
};

}  // namespace backstop
