#include "policies/spend/bound.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>

#include "policies/spend/prices.hpp"

namespace backstop {
namespace {

/// Sums of prices are not exact: ten calls of 0.1 must reach 1, and not pass it.
constexpr double cost_rounding = 1e-9;

}  // namespace

Spent Spent::operator-(const Spent& less) const {
  return {calls - std::min(calls, less.calls), tokens - std::min(tokens, less.tokens), std::max(0.0, cost - less.cost)};
}

bool SpendPolicy::allows(const Spent& spent) const {
  return (!calls || spent.calls <= *calls) && (!tokens || spent.tokens <= *tokens) &&
         (!cost || spent.cost <= *cost * (1 + cost_rounding));
}

std::string_view SpendPolicy::limit_reached_by(const Spent& spent) const {
  if (calls && spent.calls >= *calls) return "calls";
  if (tokens && spent.tokens >= *tokens) return "tokens";
  return cost && spent.cost >= *cost * (1 - cost_rounding) ? "cost" : "";
}

std::string SpendBound::refusal(const Spent& spent, WallTime now) const {
  const std::string_view unit = limits.limit_reached_by(spent);
  const std::string used = unit == "calls" ? fmt::format("{} of {} calls", spent.calls, *limits.calls)
                           : unit == "tokens"
                               ? fmt::format("{} of {} tokens", spent.tokens, *limits.tokens)
                               : fmt::format("{} of {}", format_cost(spent.cost), format_cost(*limits.cost));
  if (kind != Kind::periodic) {
    return fmt::format("{} has spent {} (--max-{}): {}", owner, used, unit,
                       kind == Kind::job ? "raise the bound to go on with it" : "the next run starts anew");
  }
  const WallTime end = end_of_period(now);
  return fmt::format("{}{} has spent {} (spend.{}): it starts anew at {:%FT%TZ}, in {}",
                     limits.by == SpendBy::caller ? "this caller of " : "", owner, used, unit,
                     fmt::gmtime(std::time_t{seconds_rounded_up(end.time_since_epoch())}),
                     format_duration(seconds_rounded_up(end - now) * 1s));
}

}  // namespace backstop
