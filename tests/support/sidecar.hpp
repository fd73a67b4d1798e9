#pragma once
#include "proxy/downstream/session.hpp"
#include "tests/support/scripted_client.hpp"

namespace backstop::test {

/// Throws std::runtime_error with the policy's errors.
Settings settings_of(std::string policy);

Request post(std::string target, std::string_view body = R"({"model":"m"})",
             const std::vector<Headers::Field>& headers = {});

/// The real session, router and pipeline, with a scripted client in place of a client's socket.
class Sidecar final : private Observer {
 public:
  Sidecar(const Settings& settings, TransportFactory transports, Store& store);

  void reload(const Settings& settings);
  Task<Reply> call(Request request, Patience patience);
  Task<Reply> call(Request request) { return call(std::move(request), {}); }
  /// Ends the calls under way, as at the end of a drain.
  void cut_off();

  /// Stands in for every source of credentials. A fetch takes `fetch_time`.
  std::function<Credential(const Auth&, WallTime)> issue = [](const Auth&, WallTime) {
    return Credential{"issued", "id", "secret"};
  };
  Duration fetch_time{};

  SharedState shared;
  int calls_under_way = 0;
  Trace last_trace;

 private:
  void call_began(Call& /*call*/) override { ++calls_under_way; }
  void call_ended(Call& call) override;

  TransportFactory transports_;
  SessionHost host_{*this};
};

}  // namespace backstop::test
