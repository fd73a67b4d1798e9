#include "policies/spend/prices.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "policies/route.hpp"

namespace backstop {

double Price::cost_of(const Usage& usage) const {
  const auto at = [](double price, std::int64_t tokens) { return price * static_cast<double>(tokens); };
  const std::int64_t fresh = std::max<std::int64_t>(0, usage.input - usage.cached - usage.newly_cached);
  return (at(input, fresh) + at(cached.value_or(input), usage.cached) +
          at(cache_write.value_or(input), usage.newly_cached) + at(output, usage.output)) /
         1e6;
}

const Price* price_of(const std::vector<Price>& prices, std::string_view model) {
  const auto found =
      std::ranges::find_if(prices, [&](const Price& price) { return matches_glob(price.pattern, model); });
  return found == prices.end() ? nullptr : &*found;
}

std::string format_cost(double cost) {
  const int decimals = cost > 0 ? std::clamp(1 - static_cast<int>(std::floor(std::log10(cost))), 2, 9) : 2;
  return fmt::format("{:.{}f}", cost, decimals);
}

}  // namespace backstop
