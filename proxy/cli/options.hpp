#pragma once

#include "policies/spend/bound.hpp"
#include "proxy/settings/settings.hpp"

namespace backstop {

/// What the flags say, or failing them, the BACKSTOP_* variables. Empty where neither does.
struct Options {
  std::string config;
  std::string listen;
  std::string admin;
  std::string data_dir;
  std::string job;
  std::string model;  // to explain
  std::optional<double> fault_rate;
  SpendPolicy most;  // that a run may spend
  bool shows_progress = false;
};

/// The policy file if there is one, under the options, the environment, and then `more`.
LoadedSettings load(const Options& options, const Overrides& more = {}, Context context = {});

}  // namespace backstop
