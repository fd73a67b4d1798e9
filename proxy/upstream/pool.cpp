#include "proxy/upstream/pool.hpp"

#include <fmt/format.h>

#include "proxy/core/descriptors.hpp"

namespace backstop {
namespace {

constexpr std::size_t most_idle = 1024;
constexpr Duration time_between_sweeps = 1s;
/// Until then a call that waits for a descriptor may still come for the connection itself.
constexpr Duration shortest_idle_to_make_way = 100ms;

/// Reads at the TLS level, because a healthy TLS 1.3 connection has session tickets waiting on its socket.
bool is_quiet(Connection& connection) {
  const bool quiet = connection.reader.poll() && !connection.reader.has_unread();
  if (quiet) connection.stream->socket().watch_for_input();
  return quiet;
}

}  // namespace

Connection::Connection(std::unique_ptr<Stream> connected) : stream(std::move(connected)), reader(*stream) {
  ++pool_statistics.opened;
  ++pool_statistics.open;
}

Connection::~Connection() { --pool_statistics.open; }

std::unique_ptr<Connection> Pool::take_idle(bool probe) {
  while (!idle_.empty()) {
    auto connection = idle_.back().is_too_old() ? nullptr : std::move(idle_.back().connection);
    idle_.pop_back();
    if (!connection) continue;
    if (probe) connection->stream->socket().assume_input();
    if (is_quiet(*connection)) return connection;
  }
  return nullptr;
}

Task<Dialed> Pool::connect(Duration timeout, Alpn offer) {
  auto dialed = co_await dials_.run(connector_.connect(offer), timeout);
  if (dialed) co_return std::move(*dialed);
  co_return Failure{
      .cause = Cause::connect_timeout,
      .detail = fmt::format("no connection to {} within {} (timeouts.connect)", authority_, format_duration(timeout))};
}

void Pool::put_back(std::unique_ptr<Connection> connection) {
  if (!is_quiet(*connection)) return;
  if (idle_.size() >= most_idle) idle_.pop_front();
  idle_.emplace_back(std::move(connection));
  if (sweeping_ && !sweeping_.done()) return;
  sweeping_ = sweep();
  sweeping_.start();
}

Task<> Pool::sweep() {
  while (!idle_.empty()) {
    auto wanted = until_descriptors_are_wanted();
    const bool makes_way = co_await done_by(wanted, now() + time_between_sweeps);
    idle_.remove_if([&](Idle& idle) {
      return idle.is_too_old() || (makes_way && idle.since <= now() - shortest_idle_to_make_way) ||
             !is_quiet(*idle.connection);
    });
  }
}

}  // namespace backstop
