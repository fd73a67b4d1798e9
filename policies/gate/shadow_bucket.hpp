#pragma once

#include <cstdint>

#include "policies/gate/fading_sum.hpp"
#include "policies/gate/rate_limits.hpp"

namespace backstop {

/// Our running guess at what is left of one of the vendor's limits.
class ShadowBucket {
 public:
  /// How far our own sending had come at some moment.
  struct Mark {
    TimePoint time;
    double sends = 0;
    double spent = 0;
    double leeway = 0;  // what the vendor may have counted beyond that
  };

  struct Margins {
    double reserve = 0;   // the share of the bucket that covers the errors of our own count
    double rounding = 0;  // by how much a reading may be off
  };

  /// The share of the reserve to leave. With none, other users of the account are not allowed for either.
  using Care = double;
  static constexpr Care careless = 0;

  explicit ShadowBucket(Margins margins) : margins_(margins) {}

  /// For a limit that the policy states. The bucket starts full.
  void set_limit(double per_minute, TimePoint now);
  /// For a limit that an answer gave. `sent` is just after that answer's request.
  void read(const LimitReading& reading, const Mark& sent, const Mark& current);
  bool is_known(TimePoint now) const { return now < known_until_; }

  double capacity() const { return capacity_; }
  double level(TimePoint now) const { return std::max(0.0, refilled(level_, updated_, now)); }

  void charge(double cost, TimePoint now);
  /// Charges what a request turned out to cost beyond its estimate, or less.
  void correct(double difference, TimePoint now);
  void empty(TimePoint now);

  /// When there will be room for `cost`, behind `ahead`.
  TimePoint room_at(double cost, Care care, TimePoint now, double ahead = 0) const;

 private:
  double refilled(double level, TimePoint from, TimePoint to) const;
  void advance(TimePoint now);
  void learn_shape(const LimitReading& reading, TimePoint sent);
  void learn_others(const LimitReading& reading, const Mark& sent);
  double others_charge(double level) const { return others_per_send_ * std::clamp(1 - level / depth_, 0.0, 1.0); }

  Margins margins_;
  double capacity_ = 0;
  double depth_ = 0;  // how much of it is known to be there, which may be less where no reset time shows it
  double per_second_ = 0;
  TimePoint known_until_;

  TimePoint updated_;
  double level_ = 0;          // if nobody else used the account
  double careful_level_ = 0;  // if the others go on as they have

  Mark last_sent_;
  double last_remaining_ = 0;
  FadingSum others_use_{20s};
  FadingSum own_sends_{20s};
  FadingSum own_use_{20s};
  FadingSum own_leeway_{20s};
  double others_per_send_ = 0;
  double others_share_ = 0;

  // Some limits come back all at once. It shows in a reset time that stands still while the limit is used.
  bool is_window_ = false;
  bool is_uneven_ = false;  // so, or as a sliding window does
  bool is_sliding_ = false;
  std::optional<double> first_size_;
  double most_remaining_ = 0;
  TimePoint full_at_;
  TimePoint first_full_at_;  // as first read, since a sliding window moves it by little at a time
  TimePoint full_at_since_;
};

}  // namespace backstop
