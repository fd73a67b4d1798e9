// Cool-downs travel by publish and subscribe, so no call waits for Redis on their account.
// A message is "1 SENDER KEY MILLISECONDS", where 1 is its version.
#include <fmt/core.h>

#include "policies/text/strings.hpp"
#include "proxy/net/event_loop.hpp"
#include "proxy/store/redis_client.hpp"

namespace backstop {
namespace {

class RedisCooldowns final : public CooldownChannel {
 public:
  RedisCooldowns(const RedisAddress& address, Listener listener)
      : channel_(fmt::format("backstop:cooldowns:{}", address.database)),  // channels ignore SELECT
        listener_(std::move(listener)),
        thread_([this, address] { return run(address); }) {}

  void announce(std::uint64_t key, Duration hint) override {
    thread_.post([this, key, hint] {
      publisher_->send({"PUBLISH", channel_, fmt::format("1 {} {} {}", sender_, key, hint / 1ms)});
    });
  }

 private:
  Task<> run(RedisAddress address) {
    RedisClient publisher(address);
    RedisClient subscriber(address);
    publisher_ = &publisher;
    sender_ = std::to_string(Loop::current().random_bits());
    subscriber.subscribe(channel_, [this](const RedisReply& message) { hear(message); });
    auto publishing = publisher.run();
    auto listening = subscriber.run();
    publishing.start();
    co_await listening;
  }

  void hear(const RedisReply& message) const {
    if (message.values.empty()) return;
    const auto words = split(message.values.back(), ' ');
    if (words.size() != 4 || words[0] != "1" || words[1] == sender_) return;
    const auto key = parse_number<std::uint64_t>(words[2]);
    const auto hint = parse_count(words[3], 1ms);
    if (key && hint) listener_(*key, *hint);
  }

  std::string channel_;
  Listener listener_;
  std::string sender_;                // on thread_
  RedisClient* publisher_ = nullptr;  // on thread_
  LoopThread thread_;
};

}  // namespace

std::unique_ptr<CooldownChannel> redis_cooldown_channel(const RedisAddress& address,
                                                        CooldownChannel::Listener listener) {
  return std::make_unique<RedisCooldowns>(address, std::move(listener));
}

}  // namespace backstop
