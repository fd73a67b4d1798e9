#include "tests/simulation/world/random_vendor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "tests/simulation/world/dice.hpp"

namespace backstop::test {
namespace {

using Limit = VendorTraits::Limit;
using Hint = VendorTraits::Hint;

constexpr int slow_period_factor = 4;
constexpr double least_in_a_window = 8;  // so that there is room for the largest prompt

}  // namespace

VendorTraits VendorTraits::draw(double demand) {
  using namespace dice;
  VendorTraits traits{.answer_time = scaled(1s, of_any_size(0.2, 10)),
                      .network_time = scaled(1ms, of_any_size(2, 100))};
  const double share = of_any_size(0.2, 1.2);
  const std::size_t kind = below(5);
  if (kind == 0) traits.slots = std::max(1, static_cast<int>(demand * share));
  if (kind >= 1 && kind <= 3) {
    traits.limit = static_cast<Limit>(kind);
    traits.per_second = std::max(least_in_a_window / 60, share * demand / to_seconds(traits.answer_time));
    traits.window = one_of<Duration>({1s, 10s, 60s});
    traits.window = std::max(traits.window, scaled(1s, least_in_a_window / traits.per_second));
    traits.counts_tokens = chance(0.4);
    traits.has_headers = chance(0.4);
  }
  traits.hint = one_of({Hint::none, Hint::one_second, Hint::exact});
  if (kind == 4 || chance(0.15)) {
    traits.blips.length = scaled(1s, of_any_size(0.2, 2));
    traits.blips.period = scaled(traits.blips.length, of_any_size(3, 30));
  }
  if (chance(0.2)) traits.slow_periods = {10s, 1min};
  return traits;
}

double VendorTraits::calls_per_second(double demand) const {
  if (limit != Limit::none) return per_second;
  return (slots > 0 ? slots : demand) / to_seconds(answer_time);
}

std::string_view VendorTraits::kind_of_limit() const {
  if (limit == Limit::none) return slots > 0 ? "Calls at once" : "None, but it has blips";
  if (limit == Limit::bucket) return "A bucket";
  return window < 5s ? "A window of under 5 s" : "A window of 5 s to a minute";
}

std::string VendorTraits::description() const {
  constexpr std::array limits{"", "bucket", "fixed window", "sliding window"};
  constexpr std::array hints{"no hint", "a hint of 1 s", "an exact hint"};
  std::string text = fmt::format("answers in {:.1f} s, {} ms away", to_seconds(answer_time), network_time / 1ms);
  if (slots > 0) text += fmt::format(", {} slots", slots);
  if (limit != Limit::none) {
    text += fmt::format(", {:.1f} calls/s by {} in a {} of {}{}", per_second, counts_tokens ? "tokens" : "requests",
                        limits.at(static_cast<std::size_t>(limit)), format_duration(window),
                        has_headers ? " with headers" : "");
  }
  if (slots > 0 || limit != Limit::none) text += fmt::format(", {}", hints.at(static_cast<std::size_t>(hint)));
  if (blips.length > 0s)
    text += fmt::format(", down {:.1f} s in {:.1f} s", to_seconds(blips.length), to_seconds(blips.period));
  return slow_periods.length > 0s ? text + ", slow periods" : text;
}

RandomVendor::RandomVendor(const VendorTraits& traits)
    : traits_(traits), capacity_(std::round(traits.per_second * to_seconds(traits.window))) {}

Script RandomVendor::answer(int tokens) {
  const Duration round_trip = traits_.network_time + dice::up_to(traits_.network_time / 2);
  if (traits_.blips.is_on()) return json(503).after(round_trip);

  const double cost = traits_.counts_tokens ? static_cast<double>(tokens) / usual_tokens : 1;
  std::erase_if(busy_until_, [](TimePoint end) { return end <= now(); });
  Duration wait = time_until(cost);
  if (traits_.slots > 0 && std::ssize(busy_until_) >= traits_.slots) wait = std::ranges::min(busy_until_) - now();
  if (wait > 0s) {
    Script refusal = with_headers(json(429).after(round_trip));
    if (traits_.hint == Hint::none) return refusal;
    return std::move(refusal).with("Retry-After",
                                   traits_.hint == Hint::exact ? std::to_string(seconds_rounded_up(wait)) : "1");
  }

  level_ -= cost;
  if (traits_.limit == Limit::sliding_window) taken_.emplace_back(now(), cost);
  const Duration work = (traits_.answer_time / 2 + dice::up_to(traits_.answer_time)) *
                        (traits_.slow_periods.is_on() ? slow_period_factor : 1);
  busy_until_.push_back(now() + work);
  return with_headers(json(200, fmt::format(R"({{"usage":{{"prompt_tokens":{}}}}})", tokens)).after(work + round_trip));
}

Duration RandomVendor::time_until(double amount) {
  if (traits_.limit == Limit::none) return 0s;
  const TimePoint before = std::exchange(updated_, now());
  const Duration window = traits_.window;
  if (traits_.limit == Limit::bucket) {
    level_ = std::min(capacity_, level_ + capacity_ * to_seconds(now() - before) / to_seconds(window));
    return scaled(window, std::max(0.0, amount - level_) / capacity_);
  }
  if (traits_.limit == Limit::fixed_window) {
    if (now().time_since_epoch() / window != before.time_since_epoch() / window) level_ = capacity_;
    return level_ >= amount ? 0s : window - now().time_since_epoch() % window;
  }
  for (; !taken_.empty() && taken_.front().first + window <= now(); taken_.pop_front()) level_ += taken_.front().second;
  Duration wait{};
  double level = level_;
  for (auto each = taken_.begin(); each != taken_.end() && level < amount; level += each++->second)
    wait = each->first + window - now();
  return wait;
}

Script RandomVendor::with_headers(Script script) {
  if (!traits_.has_headers) return script;
  const std::string_view kind = traits_.counts_tokens ? "tokens" : "requests";
  const double unit = traits_.counts_tokens ? usual_tokens : 1;
  // A limit that is enforced over seconds is still given for a minute.
  const double limit = capacity_ * unit * std::max(1.0, 60 / to_seconds(traits_.window));
  return std::move(script)
      .with(fmt::format("x-ratelimit-limit-{}", kind), fmt::format("{:.0f}", limit))
      .with(fmt::format("x-ratelimit-remaining-{}", kind),
            fmt::format("{:.0f}", std::floor(std::max(0.0, level_) * unit)))
      .with(fmt::format("x-ratelimit-reset-{}", kind), format_duration(time_until(capacity_)));
}

}  // namespace backstop::test
