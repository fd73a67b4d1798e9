#pragma once

#include <map>

#include "proxy/store/redis/cluster_map.hpp"
#include "proxy/store/redis/redis_link.hpp"

namespace backstop {

/// Takes each command to the primary that has its key: on one server, under Sentinel, or in a cluster. It lives on one
/// loop, and no command waits more than a few seconds.
class RedisClient {
 public:
  explicit RedisClient(RedisAddress address) : address_(std::move(address)), watching_(watch()) { watching_.start(); }
  RedisClient(const RedisClient&) = delete;

  /// Follows redirects and a demotion. A command that may have run is never sent again.
  Task<RedisReply> send(std::string key, RedisCommand command);

  /// Gives what is wrong while no primary is known, or else nothing.
  Task<std::string> until_known();
  bool is_known() const { return map_.has_value(); }
  /// These two need that.
  const ClusterMap& map() const { return *map_; }
  std::shared_ptr<RedisLink> link_to(const Endpoint& node);

  const RedisAddress& address() const { return address_; }
  /// For the connections that are opened from now on.
  void use(RedisCredentials credentials) { address_.credentials = std::move(credentials); }

 private:
  Task<> watch();
  Task<> discover();
  Task<std::string> ask_sentinel(Endpoint sentinel);
  Task<std::string> ask_node(Endpoint node);
  std::vector<Endpoint> informants() const;
  std::shared_ptr<RedisLink> spare_link_to(const Endpoint& node);
  void drop_unused_links();
  void doubt_map();

  RedisAddress address_;
  std::optional<ClusterMap> map_;
  std::string error_;  // of the latest discovery
  std::map<std::string, std::shared_ptr<RedisLink>> links_;
  std::vector<std::shared_ptr<RedisLink>> spare_links_;  // for large commands
  std::size_t next_informant_ = 0;
  bool is_doubted_ = false;
  Signal doubts_;
  Signal discoveries_;
  Task<> watching_;
};

}  // namespace backstop
