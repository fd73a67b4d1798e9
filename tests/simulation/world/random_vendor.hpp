#pragma once

#include <deque>
#include <optional>
#include <string>

#include "tests/support/scripted_vendor.hpp"

namespace backstop::test {

/// Something that lasts for a while, again and again.
struct Spell {
  Duration length{};
  Duration period = 1h;

  bool is_on() const { return now().time_since_epoch() % period >= period - length; }
};

struct VendorTraits {
  enum class Limit { none, bucket, fixed_window, sliding_window };
  enum class Hint { none, one_second, exact };

  /// For a load that would keep that many calls under way if nothing stood in its way.
  static VendorTraits draw(double demand);
  double calls_per_second(double demand) const;
  std::string_view kind_of_limit() const;
  std::string description() const;

  Duration answer_time{};  // on average
  Duration network_time{};
  int slots = 0;  // or no limit on calls under way
  Limit limit = Limit::none;
  double per_second = 0;  // in prompts of the usual size
  Duration window{};      // or the time that its bucket takes to fill
  bool counts_tokens = false;
  bool has_headers = false;
  Hint hint = Hint::none;
  Spell blips;
  Spell slow_periods;
};

class RandomVendor {
 public:
  static constexpr int usual_tokens = 100;

  explicit RandomVendor(const VendorTraits& traits);
  Script answer(int tokens);

 private:
  /// How long until the limit has this much left.
  Duration time_until(double amount);
  Script with_headers(Script script);

  VendorTraits traits_;
  double capacity_;
  double level_ = capacity_;
  TimePoint updated_ = now();
  std::deque<std::pair<TimePoint, double>> taken_;  // in a sliding window
  std::vector<TimePoint> busy_until_;
};

}  // namespace backstop::test
