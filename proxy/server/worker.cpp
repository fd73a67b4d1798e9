#include "proxy/server/worker.hpp"

#include "proxy/downstream/client_connection.hpp"
#include "proxy/upstream/http_transport.hpp"

namespace backstop {

struct Worker::State {
  TransportFactory transports;
  SessionHost host;
  Task<> accepting;
};

Worker::Worker(std::shared_ptr<const Settings> settings, SharedState& shared, Observer& observer,
               std::atomic<int>& connections)
    : shared_(shared),
      connections_(connections),
      thread_([this, settings, &observer] { return run(settings, observer); }) {}

Task<> Worker::run(std::shared_ptr<const Settings> settings, Observer& observer) {
  State state{http_transports(settings->egress), {observer}};
  state_ = &state;
  configure(std::move(settings));
  co_await sleep_until(never);
}

void Worker::configure(std::shared_ptr<const Settings> settings) {
  state_->host.router =
      std::make_shared<Router>(settings->routes, settings->access, settings->limits, shared_, state_->transports);
  state_->host.settings = std::move(settings);
}

void Worker::reconfigure(std::shared_ptr<const Settings> settings) {
  thread_.post([this, settings = std::move(settings)] { configure(settings); });
}

void Worker::enter(SessionHost::Phase phase) {
  thread_.post([this, phase] {
    state_->accepting = {};
    state_->host.enter(phase);
  });
}

void Worker::listen(FileDescriptor listening, std::vector<Worker*> workers) {
  thread_.post(
      [this, listening = std::make_shared<FileDescriptor>(std::move(listening)), workers = std::move(workers)] {
        state_->accepting = accept(std::move(*listening), workers);
        state_->accepting.start();
      });
}

Task<> Worker::accept(FileDescriptor listening, std::vector<Worker*> workers) {
  Listener listener(std::move(listening));
  for (std::size_t turn = 0;; ++turn) {
    FileDescriptor socket = co_await listener.accept();
    workers[turn % workers.size()]->adopt(std::move(socket));
  }
}

void Worker::adopt(FileDescriptor socket) {
  thread_.post([this, socket = std::make_shared<FileDescriptor>(std::move(socket))] {
    Loop::current().spawn(serve(std::move(*socket)));
  });
}

Task<> Worker::serve(FileDescriptor socket) {
  ClientConnection connection(std::move(socket));
  SessionHost& host = state_->host;
  if (++connections_ > host.settings->limits.connections) {
    --connections_;
    log::warn_rarely("turning connections away: raise limits.connections if this is real load");
    // A handshake is just the work that the limit is there to spare us.
    if (!host.settings->tls) co_await connection.turn_away(host.settings->limits.request_header_size);
    co_return;
  }
  const OnExit uncount([this] { --connections_; });
  Session session(host, connection);
  bool secured = true;
  if (host.settings->tls) secured = co_await connection.secure(*host.settings->tls);
  if (secured) co_await session.run();
}

}  // namespace backstop
