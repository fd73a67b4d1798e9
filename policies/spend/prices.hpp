#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policies/dialects/usage.hpp"

namespace backstop {

/// For a million tokens, in the user's own currency.
struct Price {
  std::string pattern;  // of the models that it is for
  double input = 0;
  double output = 0;
  std::optional<double> cached;  // unset: as input, and so is the next
  std::optional<double> cache_write;

  double cost_of(const Usage& usage) const;
};

/// The first that matches, or null.
const Price* price_of(const std::vector<Price>& prices, std::string_view model);

/// With two decimals, or as many as a small one needs.
std::string format_cost(double cost);

}  // namespace backstop
