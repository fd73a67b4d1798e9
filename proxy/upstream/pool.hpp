#pragma once

#include <list>

#include "proxy/http/reader.hpp"
#include "proxy/upstream/connector.hpp"
#include "proxy/upstream/dial_queue.hpp"

namespace backstop {

/// Under the minute after which many load balancers close, so that we seldom race with them.
inline constexpr Duration longest_pooled = 50s;
inline constexpr std::size_t longest_response_head = 256 * kib;

/// Counts over all pools.
struct PoolStatistics {
  std::atomic<std::int64_t> opened = 0;
  std::atomic<std::int64_t> open = 0;
  std::atomic<std::int64_t> idle = 0;
};

inline constinit PoolStatistics pool_statistics;

struct Connection {
  explicit Connection(std::unique_ptr<Stream> connected);
  Connection(const Connection&) = delete;
  ~Connection();

  std::unique_ptr<Stream> stream;
  MessageReader reader;
  Duration longest_idle = longest_pooled;  // less where its server has said when it closes
};

/// One worker's keep-alive connections to one origin.
class Pool {
 public:
  Pool(const Upstream& upstream, const std::optional<EgressProxy>& egress)
      : authority_(upstream.authority), connector_(upstream, egress) {}

  /// The most recently used connection that still lives, if any. With `probe`, asks the kernel and not just the loop.
  std::unique_ptr<Connection> take_idle(bool probe);

  Task<Dialed> connect(Duration timeout, Alpn offer = Alpn::nothing);

  void put_back(std::unique_ptr<Connection> connection);

  void close_idle() { idle_.clear(); }

 private:
  struct Idle {
    explicit Idle(std::unique_ptr<Connection> kept) : connection(std::move(kept)) { ++pool_statistics.idle; }
    Idle(const Idle&) = delete;
    ~Idle() { --pool_statistics.idle; }

    std::unique_ptr<Connection> connection;
    TimePoint since = now();

    bool is_too_old() const { return now() >= since + connection->longest_idle; }
  };

  Task<> sweep();

  std::string authority_;
  Connector connector_;
  DialQueue dials_;
  std::list<Idle> idle_;  // the oldest first
  Task<> sweeping_;
};

}  // namespace backstop
