#pragma once

#include <bitset>
#include <cstdint>
#include <map>
#include <optional>

#include "text/duration.hpp"

namespace backstop {

/// What one attempt says of an upstream's health.
enum class Health {
  unknown,  // it was cancelled or refused, or the fault was the request's or ours
  good,
  overloaded,
  broken,
};

/// Tells an outage from a bad request, and from a vendor that sheds part of its load.
class Outage {
 public:
  /// Gives the attempt's number.
  std::uint64_t note_send(TimePoint now);
  void note_result(std::uint64_t attempt, std::uint64_t call, Health health, TimePoint now);
  /// For an answer that began well.
  void note_end(bool whole, TimePoint now);

  /// Keeps an outage from being forgotten for a lack of attempts that is of our own making.
  void expect_silence(TimePoint until) { last_news_ = std::max(last_news_, until); }

  /// When it began, if there is one.
  std::optional<TimePoint> since(TimePoint now) const {
    return now < last_news_ + forgotten_after ? since_ : std::nullopt;
  }
  /// Whether the upstream is failing, and not only turning work away.
  bool is_broken() const { return is_broken_; }

 private:
  struct Result {
    std::uint64_t call;
    Health health;
  };

  void remember(Health health);
  void note_news(TimePoint now);
  bool nearly_all_fail() const;
  void begin(TimePoint now);

  static constexpr Duration forgotten_after = 30s;

  std::uint64_t sent_ = 0;
  std::uint64_t newest_success_ = 0;
  std::map<std::uint64_t, Result> unsuccessful_;  // the attempts after that one that have ended
  std::bitset<16> failures_before_;               // of the last attempts before that one
  int cuts_in_a_row_ = 0;

  std::optional<TimePoint> since_;
  std::uint64_t sent_before_it_ = 0;
  bool is_broken_ = false;
  TimePoint last_news_;
};

}  // namespace backstop
