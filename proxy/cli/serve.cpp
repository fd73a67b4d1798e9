#include "proxy/cli/commands.hpp"
#include "proxy/cli/process.hpp"

namespace backstop {

int serve_command(const Options& options) {
  const HeldSignals signals{SIGHUP, SIGTERM, SIGINT};
  log::send_to(STDOUT_FILENO);
  raise_descriptor_limit();
  auto server = start_server(options);
  server->announce();
  for (int number = 0; number != SIGTERM && number != SIGINT;) {
    number = signals.wait().si_signo;
    if (number == SIGHUP) server->reload();
  }
  stop_server(*server, signals);
  server.reset();
  log::flush();
  return 0;
}

}  // namespace backstop
