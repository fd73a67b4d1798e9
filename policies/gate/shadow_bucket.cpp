#include "policies/gate/shadow_bucket.hpp"

#include <algorithm>

namespace backstop {
namespace {

constexpr Duration readings_last = 2min;
constexpr Duration reset_rounding = 1100ms;
constexpr double reserve_for_others = 0.35;

}  // namespace

void ShadowBucket::set_limit(double per_minute, TimePoint now) {
  if (is_known(now)) return;
  updated_ = now;
  level_ = careful_level_ = capacity_ = depth_ = per_minute;
  per_second_ = per_minute / 60;
  known_until_ = never;
}

void ShadowBucket::read(const LimitReading& reading, const Mark& sent, const Mark& current) {
  if (!is_known(current.time)) *this = ShadowBucket(margins_);
  if (capacity_ > 0) learn_others(reading, sent);
  learn_shape(reading, sent.time);
  most_remaining_ =
      std::max(most_remaining_, reading.remaining + (sent.spent - last_sent_.spent) / (sent.sends - last_sent_.sends));
  if (is_uneven_) capacity_ = std::min(capacity_, most_remaining_);
  depth_ = reading.reset ? capacity_ : std::min(capacity_, most_remaining_);
  last_sent_ = sent;
  last_remaining_ = reading.remaining;
  known_until_ = current.time + readings_last;

  const double own = reading.remaining - (current.spent - sent.spent);
  // The others have gone on beside that request too, and not only beside the later ones.
  const double others = (current.sends - sent.sends + 1) * others_charge(reading.remaining);
  level_ = refilled(own, sent.time, current.time);
  careful_level_ = refilled(own - others, sent.time, current.time);
  updated_ = current.time;
}

void ShadowBucket::learn_shape(const LimitReading& reading, TimePoint sent) {
  capacity_ = reading.limit;
  per_second_ = reading.limit / to_seconds(reading.period);
  if (!reading.reset) return;

  const TimePoint full_at = sent + *reading.reset;
  const bool has_moved = std::chrono::abs(full_at - first_full_at_) > reset_rounding;
  is_sliding_ |= is_window_ && sent < first_full_at_ - reset_rounding && has_moved;
  if (reading.remaining > last_remaining_ || has_moved) {
    full_at_ = first_full_at_ = full_at;
    full_at_since_ = sent;
  }
  is_window_ = !is_sliding_ && (is_window_ || sent - full_at_since_ > 2 * reset_rounding);
  // Only of a bucket does every reading give the same size.
  const double size = reading.remaining + to_seconds(*reading.reset) * per_second_;
  const double first_size = first_size_.value_or(size);
  first_size_ = first_size;
  is_uneven_ |= is_window_ || std::abs(size - first_size) > size / 4 + margins_.rounding;
  if (is_window_) {
    full_at_ = std::max(full_at_, full_at);
  } else if (*reading.reset > reading.period + reset_rounding) {
    // A limit for an hour or a day.
    per_second_ = std::max(1.0, reading.limit - reading.remaining) / to_seconds(*reading.reset);
  } else {
    // Less than the limit, where the vendor enforces it over a few seconds.
    capacity_ = std::clamp(reading.remaining + to_seconds(*reading.reset) * per_second_, 1.0, reading.limit);
  }
}

/// What the readings lose beyond our own cost is somebody else's use.
void ShadowBucket::learn_others(const LimitReading& reading, const Mark& sent) {
  const double own_use = sent.spent - last_sent_.spent;
  const double expected = std::min(depth_, refilled(last_remaining_ - own_use, last_sent_.time, sent.time));
  others_use_.add(sent.time, expected - reading.remaining);
  own_use_.add(sent.time, own_use);
  own_leeway_.add(sent.time, sent.leeway - last_sent_.leeway);
  own_sends_.add(sent.time, sent.sends - last_sent_.sends);

  const double others = std::max(0.0, others_use_.at(sent.time) - margins_.rounding);
  others_per_send_ = others / own_sends_.at(sent.time);
  const double surely_others = std::max(0.0, others - own_leeway_.at(sent.time));
  others_share_ = surely_others / std::max(1.0, others + own_use_.at(sent.time));
}

void ShadowBucket::charge(double cost, TimePoint now) {
  if (!is_known(now)) return;
  advance(now);
  cost = std::min(cost, capacity_);
  careful_level_ -= cost + others_charge(careful_level_);
  level_ -= cost;
}

void ShadowBucket::correct(double difference, TimePoint now) {
  advance(now);
  for (double* level : {&level_, &careful_level_}) *level = std::min(capacity_, *level - difference);
}

void ShadowBucket::empty(TimePoint now) {
  advance(now);
  correct(std::max(0.0, level_), now);
}

TimePoint ShadowBucket::room_at(double cost, Care care, TimePoint now, double ahead) const {
  if (!is_known(now)) return now;
  const bool careful = care > careless && (is_window_ || !is_uneven_);
  // A share of a daily limit would take hours to come back.
  // What a window leaves unused is lost.
  const double reserve = (is_uneven_ ? 0 : care) * std::min(depth_, 60 * per_second_) *
                         (margins_.reserve + reserve_for_others * std::min(1.0, 2 * others_share_));
  // What is larger than the bucket goes when that is full, and the vendor decides.
  const double needed = ahead + std::min(capacity_, cost + reserve);
  const double lack = needed - refilled(careful ? careful_level_ : level_, updated_, now);
  if (lack <= capacity_ * 1e-9) return now;
  if (is_window_ && now < full_at_) return full_at_ + scaled(1s, std::max(0.0, needed - capacity_) / per_second_);
  return now + std::max<Duration>(1us, scaled(1s, lack / per_second_));
}

double ShadowBucket::refilled(double level, TimePoint from, TimePoint to) const {
  if (is_window_ && from < full_at_) return to < full_at_ ? level : capacity_;
  return std::min(capacity_, level + std::max(0.0, to_seconds(to - from)) * per_second_);
}

void ShadowBucket::advance(TimePoint now) {
  level_ = refilled(level_, updated_, now);
  careful_level_ = refilled(careful_level_, updated_, now);
  updated_ = std::max(updated_, now);
}

}  // namespace backstop
