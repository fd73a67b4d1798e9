#pragma once

#include "proxy/settings/codecs.hpp"
#include "proxy/settings/settings.hpp"

namespace backstop {

Codec<std::vector<Price>> prices();
Codec<Duration> period();

/// Gives each route the prices, and each rule the bound that its `spend` describes.
void settle_spending(Settings& settings, std::vector<Diagnostic>& diagnostics);

/// Adds the bound of the --max-* flags to every rule. A job is counted even without them, since a later run of it may
/// have one. Throws std::invalid_argument.
void bound_run(Settings& settings, const SpendPolicy& limits);

}  // namespace backstop
