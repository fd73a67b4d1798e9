#pragma once

#include <deque>
#include <functional>

#include "proxy/net/dialer.hpp"
#include "proxy/store/redis/redis_address.hpp"
#include "proxy/store/redis/resp.hpp"

namespace backstop {

/// One pipelined connection to one node, on the current loop. Every command gets a reply or an error within a few
/// seconds. Once it has broken, it stays so.
class RedisLink {
 public:
  using OnMessage = std::function<void(const RedisReply&)>;

  struct Terms {
    bool to_sentinel = false;
    bool node_seems_down = false;  // so that commands do not wait long for the connection
    std::string channel;           // makes it a subscriber, which takes no commands
    OnMessage on_message;
  };

  RedisLink(RedisAddress address, Endpoint node, Terms terms);
  RedisLink(const RedisLink&) = delete;

  /// Queues the command at once, so commands keep their order.
  Task<RedisReply> send(RedisCommand command);

  const Endpoint& node() const { return node_; }
  bool is_broken() const { return !error_.empty(); }
  bool has_connected() const { return greeted_; }
  /// Whether it broke because its user may not subscribe.
  bool lacks_channel() const { return lacks_channel_; }
  std::size_t backlog() const { return unsent_.size() + unanswered_.size(); }

 private:
  struct Pending {
    RedisCommand command;
    TimePoint since = now();
    Duration time_in_buffers{};  // that its end may take to arrive, once it has left us
    std::optional<RedisReply> reply;
    Signal arrival;
  };

  static Task<RedisReply> reply_to(std::shared_ptr<Pending> pending);
  static void settle(Pending& pending, RedisReply reply);

  Task<> run();
  Task<> serve();
  Task<> connect();
  Task<> greet();
  Task<std::string> ask_first(std::vector<std::string> words);
  Task<RedisReply> next_reply();
  Task<> write_commands();
  Task<> watch_for_silence();

  RedisAddress address_;
  Endpoint node_;
  Terms terms_;
  std::optional<TlsClient> tls_;
  std::unique_ptr<Stream> stream_;
  ReplyParser parser_;
  std::string received_;
  std::string_view unread_;
  std::deque<std::shared_ptr<Pending>> unsent_;
  std::deque<std::shared_ptr<Pending>> unanswered_;
  Signal commands_;
  TimePoint last_progress_ = now();
  bool greeted_ = false;
  bool lacks_channel_ = false;
  std::string error_;
  Task<> running_;
};

}  // namespace backstop
