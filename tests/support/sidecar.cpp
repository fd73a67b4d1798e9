#include "tests/support/sidecar.hpp"

namespace backstop::test {

namespace {

Task<> run_after(Duration time, std::function<void()> job) {
  co_await sleep_for(time);
  job();
}

}  // namespace

Settings settings_of(std::string policy) {
  LoadedSettings loaded = load_settings(std::move(policy), "policy");
  loaded.throw_errors();
  return std::move(loaded.settings);
}

Request post(std::string target, std::string_view body, const std::vector<Headers::Field>& headers) {
  Request request{"POST", std::move(target), {}, Payload::of(body)};
  for (const auto& [name, value] : headers) request.headers.add(name, value);
  return request;
}

Sidecar::Sidecar(const Settings& settings, TransportFactory transports, Store& store)
    : transports_(std::move(transports)) {
  shared.store = &store;
  const auto source_for = [this](const Auth& auth) {
    return CredentialSource{auth.profile, [this, auth](WallTime now) { return issue(auth, now); }};
  };
  shared.credentials.use(
      source_for, [this](const std::function<void()>& fetch) { Loop::current().spawn(run_after(fetch_time, fetch)); });
  reload(settings);
}

void Sidecar::reload(const Settings& settings) {
  host_.settings = std::make_shared<Settings>(settings);
  host_.router =
      std::make_shared<Router>(settings.routes, settings.listeners_access(), settings.limits, shared, transports_);
}

Task<Reply> Sidecar::call(Request request, Patience patience) {
  const TimePoint began = now();
  ScriptedClient client(std::move(request), patience);
  Session session(host_, client);
  co_await session.run();
  client.reply.took = now() - began;
  co_return std::move(client.reply);
}

void Sidecar::cut_off() {
  shared.cut_off = true;
  host_.enter(SessionHost::Phase::cut_off);
}

void Sidecar::call_ended(Call& call) {
  --calls_under_way;
  last_trace = std::move(call.trace);
}

}  // namespace backstop::test
