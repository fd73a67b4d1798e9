#include "proxy/store/redis/redis_cooldowns.hpp"

#include <fmt/format.h>

#include "proxy/telemetry/log.hpp"
#include "text/strings.hpp"

namespace backstop {

RedisCooldowns::RedisCooldowns(RedisClient& client, CooldownListener listener)
    : client_(client),
      channel_(fmt::format("backstop:cooldowns:{}", client.address().database)),  // channels ignore SELECT
      listener_(std::move(listener)) {}

Task<> RedisCooldowns::announce(std::uint64_t key, Duration hint) {
  const RedisCommand command{{"PUBLISH", channel_, fmt::format("1 {} {} {}", sender_, key, hint / 1ms)}};
  const RedisReply reply = co_await client_.send(channel_, command);
  if (reply.error.starts_with("NOPERM")) warn_of_refusal("+publish");
}

void RedisCooldowns::keep_listening() {
  const auto link = client_.link_to(client_.map().primary_for(channel_));
  const bool is_refused = subscriber_ && subscriber_->lacks_channel();
  if (is_refused) warn_of_refusal("+subscribe");
  if (!listener_ || (subscriber_ && (!subscriber_->is_broken() || is_refused) && beside_.lock() == link)) return;
  beside_ = link;
  subscriber_.emplace(
      client_.address(), link->node(),
      RedisLink::Terms{.channel = channel_, .on_message = [this](const RedisReply& message) { hear(message); }});
}

void RedisCooldowns::warn_of_refusal(std::string_view command) {
  if (!std::exchange(has_warned_, true))
    log::warn("replicas cannot share their cool-downs, since Redis refuses it",
              {{"allow", fmt::format("&backstop:* {}", command)}});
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
