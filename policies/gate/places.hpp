#pragma once

#include <algorithm>
#include <cstdint>

#include "text/duration.hpp"

namespace backstop {

/// The places that answers leave as they end, for waiting calls to take. That keeps a vendor busy whose limit is on
/// calls under way.
class Places {
 public:
  void note_send() { ++under_way_; }
  void note_failure() { --under_way_; }
  void note_end(Duration took, bool is_wanted) {
    --under_way_;
    answer_time_ += (took - answer_time_) / 8;
    free_ = is_wanted && are_given_ ? free_ + 1 : 0;
  }

  bool has_free() const { return free_ > 0; }
  bool are_to_come() const { return are_given_ && under_way_ > 0; }
  Duration answer_time() const { return answer_time_; }

  /// Gives its number.
  std::uint64_t take() {
    --free_;
    return ++taken_;
  }

  /// Gives whether so many in a row were refused that the limit must be on the rate. A few are not enough, since now
  /// and then another attempt gets to a place first.
  bool note_refusal(std::uint64_t place) {
    refused_in_a_row_ = place == last_refused_ + 1 ? refused_in_a_row_ + 1 : 1;
    last_refused_ = place;
    return refused_in_a_row_ >= 6;
  }

  void give(bool are_given) {
    are_given_ = are_given;
    if (!are_given) free_ = 0;
  }

 private:
  int under_way_ = 0;
  int free_ = 0;
  bool are_given_ = true;
  std::uint64_t taken_ = 0;
  std::uint64_t last_refused_ = 0;
  int refused_in_a_row_ = 0;
  Duration answer_time_{};
};

}  // namespace backstop
