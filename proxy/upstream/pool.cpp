#include "proxy/upstream/pool.hpp"

#include <fmt/core.h>

namespace backstop {
namespace {

constexpr std::size_t most_idle = 1024;

/// Reads at the TLS level, because a healthy TLS 1.3 connection has session tickets waiting on its socket.
bool is_quiet(Connection& connection) { return connection.reader.poll() && !connection.reader.has_unread(); }

Task<> until_disturbed(Connection& connection) {
  while (is_quiet(connection)) co_await connection.stream->readable();
}

}  // namespace

Connection::Connection(std::unique_ptr<Stream> connected) : stream(std::move(connected)), reader(*stream) {
  ++pool_statistics.opened;
  ++pool_statistics.open;
}

Connection::~Connection() { --pool_statistics.open; }

std::unique_ptr<Connection> Pool::take_idle(bool probe) {
  while (!idle_.empty()) {
    auto connection = std::move(idle_.back().connection);
    idle_.pop_back();
    if (connection && probe) connection->stream->socket().assume_input();
    if (connection && is_quiet(*connection)) return connection;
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
  while (!idle_.empty() && (!idle_.front().connection || idle_.size() >= most_idle)) idle_.pop_front();
  Idle& idle = idle_.emplace_back();
  idle.connection = std::move(connection);
  idle.watch = watch(idle.connection);
  idle.watch.start();
}

Task<> Pool::watch(std::unique_ptr<Connection>& connection) {
  ++pool_statistics.idle;
  const OnExit uncount([] { --pool_statistics.idle; });
  {
    auto disturbed = until_disturbed(*connection);
    co_await done_by(disturbed, now() + longest_pooled);
  }
  connection.reset();
}

}  // namespace backstop
