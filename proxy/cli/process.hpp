#pragma once

#include <csignal>

#include "proxy/cli/options.hpp"
#include "proxy/server/server.hpp"

namespace backstop {

/// Holds some signals for the main thread to ask for. Make it before any other thread starts.
class HeldSignals {
 public:
  HeldSignals(std::initializer_list<int> numbers);

  /// With no signal in time, si_signo is 0.
  siginfo_t wait(Duration at_most = 1h) const;

  /// Does what a SIGTSTP would have done, had it not been held.
  static void suspend();
  const sigset_t& mask_before() const { return mask_before_; }

 private:
  std::vector<int> numbers_;
  sigset_t mask_before_{};
};

/// Each stream takes two descriptors, and the usual soft limit is 1,024.
void raise_descriptor_limit();

/// Readies the data directory, and starts the server.
std::unique_ptr<Server> start_server(const Options& options, const Overrides& more = {});

/// Shuts the server down, and skips the drain at a further SIGTERM or SIGINT.
void stop_server(Server& server, const HeldSignals& signals);

}  // namespace backstop
