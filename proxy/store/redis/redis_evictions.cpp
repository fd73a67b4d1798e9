#include "proxy/store/redis/redis_evictions.hpp"

#include <utility>

#include "proxy/telemetry/log.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

std::string_view field_of(std::string_view info, std::string_view name) {
  for (const auto line : split(info, '\n')) {
    if (before(line, ':') == name) return after(line, ':');
  }
  return {};
}

}  // namespace

Task<bool> RedisEvictions::check(Endpoint node, Duration trusted_for) {
  const auto known = nodes_.find(to_string(node));
  if (known != nodes_.end() && !known->second.can_evict && now() < known->second.asked + trusted_for) co_return true;

  const auto link = client_.link_to(node);
  auto asking = link->send({{"INFO"}});
  const RedisReply reply = co_await asking;
  if (!reply.is_lost) read(reply.bytes()->text(0, mib), node);
  co_return !reply.is_lost;
}

void RedisEvictions::read(std::string_view info, const Endpoint& address) {
  const auto number = [info](std::string_view name) { return parse_number<std::uint64_t>(field_of(info, name)); };
  const auto policy = field_of(info, "maxmemory_policy");
  const auto limit = number("maxmemory");
  const auto evicted = number("evicted_keys");

  Node& node = nodes_[to_string(address)];
  node.asked = now();
  node.can_evict = evicted && policy != "noeviction" && limit != 0U;
  if ((node.can_evict || policy.empty()) && !std::exchange(node.is_warned_of, true)) {
    log::warn(policy.empty() ? "this Redis does not say whether it can evict keys, which would let a side effect run "
                               "twice: allow INFO, and set maxmemory-policy noeviction"
                             : "this Redis can evict keys, and keyed side effects get 503 once it does: set "
                               "maxmemory-policy noeviction",
              {{"address", to_string(address)}});
  }

  // We cannot date what it evicted before we first looked. If it is still full, that was not long ago.
  const bool is_full = node.can_evict && number("used_memory") > limit.value_or(0) / 10 * 9;
  const bool has_evicted = evicted > 0U && (node.evicted ? node.evicted != evicted : is_full);
  if (has_evicted) latest_ = now();
  node.evicted = evicted;
}

}  // namespace backstop
