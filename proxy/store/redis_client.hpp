#pragma once

#include <deque>

#include "proxy/net/dialer.hpp"
#include "proxy/store/stores.hpp"

namespace backstop {

class ReplyReader;

using RedisCommand = std::vector<std::string>;

/// A reply, flattened: the elements of an array, or one value. Nil reads as empty.
struct RedisReply {
  std::vector<std::string> values;
  std::string error;
};

/// One pipelined connection to Redis or Valkey, on the current loop. It reconnects by itself, and every command gets
/// a reply or an error within a few seconds.
class RedisClient {
 public:
  using OnReply = std::function<void(RedisReply)>;

  explicit RedisClient(RedisAddress address);

  /// Makes this a subscriber, which takes no other commands. Call it before run().
  void subscribe(std::string channel, OnReply on_message);

  void send(const RedisCommand& command, OnReply on_reply = {});

  bool is_connected() const { return greeted_; }

  /// Never ends.
  Task<> run();

 private:
  struct Pending {
    OnReply on_reply;
    TimePoint due;
  };

  Task<std::string> serve_connection();
  Task<std::variant<std::unique_ptr<Stream>, std::string>> connect();
  Task<std::string> greet(Stream& stream, ReplyReader& replies);
  Task<> write_commands(Stream& stream);
  Task<> read_replies(ReplyReader& replies);
  Task<> watch_for_silence(const ReplyReader& replies);
  Task<> await_command();

  RedisAddress address_;
  Dialer dialer_;
  std::optional<TlsClient> tls_;
  std::string channel_;
  OnReply on_message_;
  std::string unsent_;
  std::deque<Pending> pending_;
  Signal commands_;
  bool greeted_ = false;
};

}  // namespace backstop
