// Whatever Redis sends reads the same in any pieces, and a redirect or a map of slots in it leads somewhere.
#include "proxy/store/redis/cluster_map.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace backstop::test {
namespace {

std::string follow(std::string_view input, std::size_t piece_size) {
  const Endpoint from{"from", 1};
  std::string seen;
  ReplyParser parser;
  try {
    for (std::size_t at = 0; at < input.size(); at += piece_size) {
      for (auto piece = input.substr(at, piece_size); const auto reply = parser.take(piece);) {
        ClusterMap map = ClusterMap::from_slots(*reply, from).value_or(ClusterMap(from));
        if (const auto redirect = redirect_in(reply->error, from)) map.move(redirect->slot, redirect->node);
        require(map.primary_for(input).port != 0);
        seen += reply->text + reply->error + to_string(map.primaries().back());
      }
    }
  } catch (const std::runtime_error&) {
    seen += "!";
  }
  return seen;
}

}  // namespace

void fuzz(std::string_view input) { require(follow(input, 1) == follow(input, input.size())); }

}  // namespace backstop::test
