#include "proxy/store/redis/redis_client.hpp"

#include <fmt/format.h>

#include <functional>

#include "proxy/telemetry/log.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

constexpr int most_hops = 8;
constexpr Duration pause_during_move = 25ms;
constexpr Duration least_time_between_discoveries = 100ms;
/// A primary that Sentinel has replaced may go on taking writes, which are lost. A cluster's refuses them.
constexpr Duration time_between_sentinel_checks = 250ms;
constexpr Duration time_between_cluster_checks = 10s;
/// A lone server may bill for each command, and a redirect would show that it is none.
constexpr Duration time_between_other_checks = 1h;
constexpr std::size_t most_spare_links = 16;  // to a node

Task<> until_notified(Signal& signal, bool needless) { co_await signal.wait_unless(needless); }

}  // namespace

Task<RedisReply> RedisClient::send(std::string key, RedisCommand command) {
  RedisReply reply{.is_lost = true};
  if (!map_) reply.error = co_await until_known();
  std::optional<Endpoint> asked;
  bool has_reconnected = false;
  for (int hop = 0; map_ && hop < most_hops; ++hop) {
    const Endpoint node = asked ? *asked : map_->primary_for(key);
    const auto link = command.is_large() ? spare_link_to(node) : link_to(node);
    if (std::exchange(asked, std::nullopt)) std::ignore = link->send({{"ASKING"}});
    reply = co_await link->send(command);
    const auto kind = before(reply.error, ' ');
    if (const auto redirect = redirect_in(reply.error, link->node())) {
      if (redirect->only_once) asked = redirect->node;
      // An ASK leaves the slot where it is, but also shows that this is a cluster.
      map_->move(redirect->slot, redirect->only_once ? link->node() : redirect->node);
      doubt_map();
    } else if (kind == "TRYAGAIN") {
      co_await sleep_for(pause_during_move);
    } else if (kind == "READONLY" || kind == "MASTERDOWN") {
      // A demoted primary keeps its connections, while its address may lead to the new one.
      links_.erase(to_string(node));
      std::erase_if(spare_links_, [&](const auto& spare) { return spare->node() == node; });
      doubt_map();
      if (std::exchange(has_reconnected, true)) break;
    } else {
      if (reply.is_lost || kind == "CLUSTERDOWN") doubt_map();
      break;
    }
  }
  co_return std::move(reply);
}

Task<std::string> RedisClient::until_known() {
  if (map_) co_return "";
  doubt_map();
  co_await discoveries_.wait_unless(false);
  co_return error_;
}

std::shared_ptr<RedisLink> RedisClient::link_to(const Endpoint& node) {
  auto& link = links_[to_string(node)];
  if (link && !link->is_broken()) return link;
  const bool to_sentinel = !address_.sentinel_name.empty() && std::ranges::count(address_.seeds, node) > 0;
  return link =
             std::make_shared<RedisLink>(address_, node, RedisLink::Terms{to_sentinel, link && !link->has_connected()});
}

std::shared_ptr<RedisLink> RedisClient::spare_link_to(const Endpoint& node) {
  std::erase_if(spare_links_, std::mem_fn(&RedisLink::is_broken));
  std::shared_ptr<RedisLink> best;
  std::size_t count = 0;
  for (const auto& link : spare_links_) {
    if (link->node() != node) continue;
    ++count;
    if (!best || link->backlog() < best->backlog()) best = link;
  }
  if (best && (best->backlog() == 0 || count == most_spare_links)) return best;
  return spare_links_.emplace_back(std::make_shared<RedisLink>(address_, node, RedisLink::Terms{}));
}

void RedisClient::doubt_map() {
  is_doubted_ = true;
  doubts_.notify();
}

Task<> RedisClient::watch() {
  for (;;) {
    // One that is cut off from the rest would give the same old answer for ever.
    if (std::exchange(is_doubted_, false)) ++next_informant_;
    co_await discover();
    discoveries_.notify();
    drop_unused_links();
    co_await sleep_for(least_time_between_discoveries);
    const Duration interval = !address_.sentinel_name.empty() ? time_between_sentinel_checks
                              : map_ && !map_->is_cluster()   ? time_between_other_checks
                                                              : time_between_cluster_checks;
    auto doubted = until_notified(doubts_, is_doubted_);
    co_await done_by(doubted, now() + interval);
  }
}

Task<> RedisClient::discover() {
  const std::vector<Endpoint> nodes = informants();
  for (std::size_t asked = 0; asked < nodes.size(); ++asked, ++next_informant_) {
    const Endpoint& node = nodes[next_informant_ % nodes.size()];
    auto asking = address_.sentinel_name.empty() ? ask_node(node) : ask_sentinel(node);
    error_ = co_await asking;
    if (error_.empty()) break;
  }
}

Task<std::string> RedisClient::ask_sentinel(Endpoint sentinel) {
  const auto link = link_to(sentinel);
  auto asking = link->send({{"SENTINEL", "get-master-addr-by-name", address_.sentinel_name}});
  const RedisReply reply = co_await asking;
  if (reply.is_lost) co_return reply.error;
  const auto port = reply.elements.size() == 2 ? parse_number<std::uint16_t>(reply.elements[1].text) : std::nullopt;
  if (!port) {
    std::string error =
        fmt::format("{} is not a sentinel that knows {}", to_string(sentinel), in_quotes(address_.sentinel_name));
    log::warn_rarely("cannot find Redis's primary", {{"error", error}});
    co_return error;
  }
  const Endpoint primary{reply.elements[0].text, *port};
  if (map_ && map_->primaries().front() != primary)
    log::info("Redis has a new primary", {{"address", to_string(primary)}});
  map_.emplace(primary);
  co_return "";
}

Task<std::string> RedisClient::ask_node(Endpoint node) {
  const auto link = link_to(node);
  auto asking = link->send({{"CLUSTER", "SLOTS"}});
  const RedisReply reply = co_await asking;
  if (reply.is_lost) co_return reply.error;
  if (auto cluster = ClusterMap::from_slots(reply, node)) map_ = std::move(cluster);
  if (!map_) map_.emplace(node);
  co_return "";
}

std::vector<Endpoint> RedisClient::informants() const {
  std::vector<Endpoint> nodes = address_.seeds;
  if (!map_ || !map_->is_cluster()) return nodes;
  for (const auto* more : {&map_->primaries(), &map_->replicas()})
    nodes.insert(nodes.end(), more->begin(), more->end());
  return nodes;
}

void RedisClient::drop_unused_links() {
  if (!map_) return;
  std::vector<Endpoint> used = informants();
  used.push_back(map_->primaries().front());
  std::erase_if(links_, [&](const auto& entry) { return std::ranges::count(used, entry.second->node()) == 0; });
  std::erase_if(spare_links_, [&](const auto& link) { return std::ranges::count(used, link->node()) == 0; });
}

}  // namespace backstop
