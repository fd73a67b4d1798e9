#include "proxy/store/redis/cluster_map.hpp"

#include <boost/crc.hpp>

#include "text/strings.hpp"

namespace backstop {
namespace {

constexpr std::size_t slot_count = 16384;

/// A node that does not know its own address leaves the host out.
std::optional<Endpoint> node_at(std::string_view host, std::string_view port, const Endpoint& from) {
  const auto number = parse_number<std::uint16_t>(port);
  if (!number || *number == 0) return std::nullopt;
  return Endpoint{host.empty() || host == "?" ? from.host : std::string(host), *number};
}

std::optional<Endpoint> node_in(const RedisReply& node, const Endpoint& from) {
  return node.elements.size() < 2 ? std::nullopt : node_at(node.elements[0].text, node.elements[1].text, from);
}

std::size_t index_of(const Endpoint& node, std::vector<Endpoint>& nodes) {
  const auto index = static_cast<std::size_t>(std::ranges::find(nodes, node) - nodes.begin());
  if (index == nodes.size()) nodes.push_back(node);
  return index;
}

}  // namespace

std::optional<Redirect> redirect_in(std::string_view error, const Endpoint& from) {
  const auto words = split(error, ' ');
  if (words.size() != 3 || (words[0] != "MOVED" && words[0] != "ASK")) return std::nullopt;
  const auto slot = parse_number<std::size_t>(words[1]);
  const auto colon = words[2].rfind(':');
  if (!slot || *slot >= slot_count || colon == std::string_view::npos) return std::nullopt;
  const auto node = node_at(words[2].substr(0, colon), words[2].substr(colon + 1), from);
  return node ? std::optional{Redirect{*slot, *node, words[0] == "ASK"}} : std::nullopt;
}

std::size_t slot_of(std::string_view key) {
  const auto tagged = after(key, '{');
  if (contains(tagged, "}") && !tagged.starts_with('}')) key = before(tagged, '}');
  return boost::crc<16, 0x1021, 0, 0, false, false>(key.data(), key.size()) % slot_count;
}

std::optional<ClusterMap> ClusterMap::from_slots(const RedisReply& reply, const Endpoint& from) {
  std::optional<ClusterMap> map;
  for (const RedisReply& range : reply.elements) {
    if (range.elements.size() < 3) continue;
    const auto first = parse_number<std::size_t>(range.elements[0].text);
    const auto last = parse_number<std::size_t>(range.elements[1].text);
    const auto primary = node_in(range.elements[2], from);
    if (!first || !last || !primary || *first > *last || *last >= slot_count) continue;
    if (!map) map.emplace(*primary);
    map->move(*first, *primary);
    std::fill_n(&map->by_slot_[*first], *last - *first + 1, std::uint16_t{map->by_slot_[*first]});
    for (const RedisReply& node : std::span(range.elements).subspan(3)) {
      if (const auto replica = node_in(node, from)) index_of(*replica, map->replicas_);
    }
  }
  return map;
}

void ClusterMap::move(std::size_t slot, const Endpoint& primary) {
  by_slot_.resize(slot_count);
  by_slot_[slot] = static_cast<std::uint16_t>(index_of(primary, primaries_));
}

}  // namespace backstop
