#include "proxy/server/worker.hpp"

#include <unistd.h>

#include "proxy/core/descriptors.hpp"
#include "proxy/downstream/client_connection.hpp"
#include "proxy/upstream/http_transport.hpp"

namespace backstop {

namespace {

constexpr Duration accept_pause = 20ms;
constexpr Duration time_for_pools_to_make_way = 200ms;

/// Some descriptors are kept back for upstream connections, without which no client's call could end.
long most_clients_for_descriptors() {
  constexpr long for_the_process = 32;
  return std::max(1L, (::sysconf(_SC_OPEN_MAX) - for_the_process) / 8 * 7);
}

}  // namespace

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
  for (;;) {
    co_await until_descriptors_are_wanted();
    co_await sleep_for(time_for_pools_to_make_way);
    if (!has_spare_descriptor() || connections_ >= most_clients_for_descriptors()) state.host.close_idle_sessions();
  }
}

void Worker::configure(std::shared_ptr<const Settings> settings) {
  state_->host.router = std::make_shared<Router>(settings->routes, settings->listeners_access(), settings->limits,
                                                 shared_, state_->transports);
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
    while (connections_ >= most_clients_for_descriptors()) {
      log::warn_rarely("new connections wait, since file descriptors are running out: raise ulimit -n");
      ask_for_descriptors();
      co_await sleep_for(accept_pause);
    }
    while (!memory_pool.has_room_for(Need::essential)) {
      log::warn_rarely("new connections wait, since memory is full: raise limits.memory if this is real load");
      co_await sleep_for(accept_pause);
    }
    FileDescriptor socket = co_await listener.accept(Listener::Takes::spare_descriptor);
    const bool has_room = connections_ < state_->host.settings->limits.connections;
    if (has_room) ++connections_;
    workers[turn % workers.size()]->adopt(std::move(socket), has_room);
  }
}

void Worker::adopt(FileDescriptor socket, bool has_room) {
  struct Handover {
    FileDescriptor socket;
    MemoryLease lease{Stream::own_memory};  // or a whole burst would be accepted before any of it counted
  };
  thread_.post([this, has_room, handover = std::make_shared<Handover>(Handover{std::move(socket)})] {
    handover->lease.release();
    Loop::current().spawn(serve(std::move(handover->socket), has_room));
  });
}

Task<> Worker::serve(FileDescriptor socket, bool has_room) {
  const OnExit uncount([this, has_room] { connections_ -= has_room ? 1 : 0; });
  ClientConnection connection(std::move(socket));
  SessionHost& host = state_->host;
  if (!has_room) {
    log::warn_rarely("turning connections away: raise limits.connections if this is real load");
    // A handshake is just the work that the limit is there to spare us.
    if (!host.settings->tls) co_await connection.turn_away(host.settings->limits.request_header_size);
    co_return;
  }

  Session session(host, connection);
  bool secured = true;
  if (host.settings->tls) secured = co_await connection.secure(*host.settings->tls);
  if (secured) co_await session.run();
  if (connection.turns_to_http2()) co_await connection.serve_http2(host);
}

}  // namespace backstop
