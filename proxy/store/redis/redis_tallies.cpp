#include "proxy/store/redis/redis_tallies.hpp"

#include <fmt/format.h>

#include "proxy/store/redis/redis_script.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

constexpr std::string_view tally_script = R"(
local key, writer, ttl = KEYS[1], ARGV[1], ARGV[2]
local totals = {}
for i, unit in ipairs({'calls', 'tokens', 'cost'}) do
  local total, before = unpack(redis.call('HMGET', key, unit, writer .. ' ' .. unit))
  local more = math.max(0, ARGV[2 + i] - (before or 0))
  totals[i] = string.format('%.17g', (total or 0) + more)
  if more > 0 then redis.call('HSET', key, unit, totals[i], writer .. ' ' .. unit, ARGV[2 + i]) end
end
redis.call('PEXPIRE', key, ttl)
return totals)";

}  // namespace

Task<std::optional<Spent>> add_up_in_redis(RedisClient& client, Tally tally) {
  static const RedisScript script(tally_script);
  std::vector<std::string> keys{fmt::format("backstop:spend:{{{}}}", to_hex(tally.name))};
  RedisCommand arguments{{std::to_string(tally.writer), std::to_string(tally.ttl / 1ms),
                          std::to_string(tally.spent.calls), std::to_string(tally.spent.tokens),
                          fmt::to_string(tally.spent.cost)}};
  const RedisReply reply = co_await script.run(client, std::move(keys), std::move(arguments));
  if (reply.elements.size() != 3) co_return std::nullopt;
  co_return Spent{parse_number<std::int64_t>(reply.elements[0].text).value_or(0),
                  parse_number<std::int64_t>(reply.elements[1].text).value_or(0),
                  parse_number<double>(reply.elements[2].text).value_or(0)};
}

}  // namespace backstop
