#include "proxy/store/redis/redis_cooldowns.hpp"

#include <fmt/core.h>

#include "text/strings.hpp"

namespace backstop {

RedisCooldowns::RedisCooldowns(RedisClient& client, CooldownListener listener)
    : client_(client),
      channel_(fmt::format("backstop:cooldowns:{}", client.address().database)),  // channels ignore SELECT
      listener_(std::move(listener)) {}

Task<> RedisCooldowns::announce(std::uint64_t key, Duration hint) {
  const RedisCommand command{{"PUBLISH", channel_, fmt::format("1 {} {} {}", sender_, key, hint / 1ms)}};
  co_await client_.send(channel_, command);
}

void RedisCooldowns::keep_listening() {
  const auto link = client_.link_to(client_.map().primary_for(channel_));
  if (!listener_ || (subscriber_ && !subscriber_->is_broken() && beside_.lock() == link)) return;
  beside_ = link;
  subscriber_.emplace(
      client_.address(), link->node(),
      RedisLink::Terms{.channel = channel_, .on_message = [this](const RedisReply& message) { hear(message); }});
}

void RedisCooldowns::hear(const RedisReply& message) const {
  if (message.elements.empty()) return;
  const auto words = split(message.elements.back().text, ' ');
  if (words.size() != 4 || words[0] != "1" || words[1] == sender_) return;
  const auto key = parse_number<std::uint64_t>(words[2]);
  const auto hint = parse_count(words[3], 1ms);
  if (key && hint) listener_(*key, *hint);
}

}  // namespace backstop
