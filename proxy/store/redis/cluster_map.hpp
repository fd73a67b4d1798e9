#pragma once

#include <optional>
#include <vector>

#include "policies/route.hpp"
#include "proxy/store/redis/resp.hpp"

namespace backstop {

/// A cluster node's word that another one has a key: for good, or while its slot is being moved.
struct Redirect {
  std::size_t slot = 0;
  Endpoint node;
  bool only_once = false;
};

/// Reads MOVED and ASK. `from` is who said it.
std::optional<Redirect> redirect_in(std::string_view error, const Endpoint& from);

std::size_t slot_of(std::string_view key);

/// Which primary has which keys. Outside of a cluster, one has them all.
class ClusterMap {
 public:
  explicit ClusterMap(Endpoint only_primary) : primaries_{std::move(only_primary)} {}

  /// From a reply to CLUSTER SLOTS. Nothing if it gives no slot a node.
  static std::optional<ClusterMap> from_slots(const RedisReply& reply, const Endpoint& from);

  const Endpoint& primary_for(std::string_view key) const {
    return primaries_[by_slot_.empty() ? 0 : by_slot_[slot_of(key)]];
  }
  void move(std::size_t slot, const Endpoint& primary);

  bool is_cluster() const { return !by_slot_.empty(); }
  const std::vector<Endpoint>& primaries() const { return primaries_; }
  const std::vector<Endpoint>& replicas() const { return replicas_; }

 private:
  std::vector<Endpoint> primaries_;
  std::vector<Endpoint> replicas_;
  std::vector<std::uint16_t> by_slot_;  // indexes into primaries_
};

}  // namespace backstop
