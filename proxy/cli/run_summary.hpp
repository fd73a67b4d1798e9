#pragma once

#include "proxy/telemetry/ledger.hpp"

namespace backstop {

/// The lines that end a run: its totals, those of each model, and why a bound refused calls.
std::string summary_of(const Ledger& ledger);

}  // namespace backstop
