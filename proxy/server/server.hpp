#pragma once

#include "proxy/settings/reload.hpp"
#include "proxy/telemetry/ledger.hpp"

namespace backstop {

/// The whole proxy, running on threads of its own until it is destroyed.
class Server {
 public:
  /// `load` is called for each reload. Throws std::runtime_error, with a line for each fault.
  Server(LoadedSettings loaded, Loader load);
  Server(const Server&) = delete;
  ~Server();

  /// The settings that it started with.
  const Settings& settings() const;

  /// Where clients reach it, such as http://127.0.0.1:8484.
  const std::string& base_url() const;

  /// Logs the base URL of each route, and the admin listener's.
  void announce() const;

  struct Activity {
    Totals ended;
    long running = 0;
    long waiting = 0;  // for us
  };
  /// It blocks until the workers have told.
  Activity activity();

  /// Ends whatever still runs, and gives what all calls add up to.
  Ledger stop();

  void reload();

  /// Fails /readyz, serves on for shutdown.delay, drains for shutdown.drain, and ends what is left with an error.
  /// Calling it again skips to that end.
  void shut_down();
  bool has_shut_down() const;

 private:
  class Parts;

  std::unique_ptr<Parts> parts_;
};

}  // namespace backstop
