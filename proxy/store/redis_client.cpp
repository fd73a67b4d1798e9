#include "proxy/store/redis_client.hpp"

#include <hiredis/hiredis.h>

#include "policies/retry/backoff.hpp"
#include "proxy/telemetry/log.hpp"

namespace backstop {
namespace {

constexpr Duration patience = 2s;
constexpr double slowest_bytes_per_second = 8.0 * mib;
constexpr Duration overdue_check = 100ms;
constexpr Duration least_pause = 100ms;
constexpr BackoffPolicy reconnect_backoff{.base = 200ms, .max = 5s};
constexpr std::size_t largest_backlog = 128 * mib;

Duration time_to_move(std::size_t bytes) { return scaled(1s, static_cast<double>(bytes) / slowest_bytes_per_second); }

std::string encode(const RedisCommand& command) {
  std::vector<const char*> words;
  std::vector<std::size_t> sizes;
  for (const std::string& word : command) {
    words.push_back(word.data());
    sizes.push_back(word.size());
  }
  char* encoded = nullptr;
  const auto size = redisFormatCommandArgv(&encoded, static_cast<int>(words.size()), words.data(), sizes.data());
  if (size < 0) throw std::bad_alloc();
  const OnExit free([encoded] { redisFreeCommand(encoded); });
  return {encoded, static_cast<std::size_t>(size)};
}

std::string text_of(const redisReply& reply) {
  if (reply.type == REDIS_REPLY_INTEGER) return std::to_string(reply.integer);
  return reply.str == nullptr ? std::string{} : std::string(reply.str, reply.len);
}

RedisReply flatten(const redisReply& reply) {
  if (reply.type == REDIS_REPLY_ERROR) return {{}, text_of(reply)};
  if (reply.type != REDIS_REPLY_ARRAY) return {{text_of(reply)}};
  RedisReply flat;
  for (const redisReply* element : std::span(reply.element, reply.elements)) flat.values.push_back(text_of(*element));
  return flat;
}

}  // namespace

/// hiredis as a parser only, since its packaged build has no TLS.
class ReplyReader {
 public:
  explicit ReplyReader(Stream& stream) : stream_(stream) {}

  /// Gives nothing when the connection is lost or makes no sense.
  Task<std::optional<RedisReply>> next() {
    for (std::string bytes;; bytes.clear()) {
      void* parsed = nullptr;
      if (redisReaderGetReply(parser_.get(), &parsed) != REDIS_OK) co_return std::nullopt;
      if (parsed != nullptr) {
        const std::unique_ptr<void, decltype(&freeReplyObject)> owned(parsed, freeReplyObject);
        partial_size_ = 0;
        co_return flatten(*static_cast<const redisReply*>(parsed));
      }
      const Transfer got = stream_.read(bytes, 64 * kib);
      if (got.status == Transfer::closed || got.status == Transfer::failed) co_return std::nullopt;
      if (got.status == Transfer::would_block) co_await stream_.readable();
      redisReaderFeed(parser_.get(), bytes.data(), bytes.size());
      partial_size_ += bytes.size();
    }
  }

  std::size_t partial_size() const { return partial_size_; }

 private:
  Stream& stream_;
  std::unique_ptr<redisReader, decltype(&redisReaderFree)> parser_{redisReaderCreate(), redisReaderFree};
  std::size_t partial_size_ = 0;
};

RedisClient::RedisClient(RedisAddress address) : address_(std::move(address)), dialer_(address_.endpoint) {
  if (address_.tls) tls_.emplace(address_.endpoint.host, address_.extra_roots);
}

void RedisClient::subscribe(std::string channel, OnReply on_message) {
  channel_ = std::move(channel);
  on_message_ = std::move(on_message);
}

void RedisClient::send(const RedisCommand& command, OnReply on_reply) {
  if (!on_reply) on_reply = [](const RedisReply& /*unwanted*/) {};
  if (unsent_.size() > largest_backlog) return on_reply({{}, "Redis is too far behind"});
  unsent_ += encode(command);
  pending_.push_back({std::move(on_reply), now() + patience + time_to_move(unsent_.size())});
  commands_.notify();
}

Task<> RedisClient::run() {
  Backoff backoff(reconnect_backoff);
  for (int failures = 0;; ++failures) {
    const std::string error = co_await serve_connection();
    log::warn_rarely("no connection to Redis", {{"error", error}, {"address", to_string(address_.endpoint)}});
    unsent_.clear();
    for (const Pending& pending : std::exchange(pending_, {})) pending.on_reply({{}, error});

    // A command cuts the backoff short, so that no call fails on a Redis that is back.
    if (std::exchange(greeted_, false)) failures = 0;
    co_await sleep_for(least_pause);
    auto wanted = await_command();
    co_await done_by(wanted, now() + backoff.wait(failures, Loop::current().draw()));
  }
}

Task<> RedisClient::await_command() { co_await commands_.wait_unless(!unsent_.empty()); }

Task<std::string> RedisClient::serve_connection() {
  const TimePoint limit = now() + patience;
  auto connected = co_await within(limit, connect());
  if (!connected) co_return "connecting timed out";
  if (const auto* error = std::get_if<std::string>(&*connected)) co_return *error;

  Stream& stream = *std::get<0>(*connected);
  ReplyReader replies(stream);
  const auto refusal = co_await within(limit, greet(stream, replies));
  if (!refusal || !refusal->empty()) co_return refusal.value_or("Redis does not answer");
  greeted_ = true;

  auto writing = write_commands(stream);
  auto reading = read_replies(replies);
  auto watching = watch_for_silence(replies);
  writing.start();
  co_await either(reading, watching);
  co_return reading.done() ? "the connection to Redis was lost" : "Redis does not answer";
}

Task<std::variant<std::unique_ptr<Stream>, std::string>> RedisClient::connect() {
  Dialed dialed = co_await dialer_.dial();
  if (const auto* failure = std::get_if<Failure>(&dialed)) co_return failure->detail;
  auto stream = std::get<0>(std::move(dialed));
  std::optional<Failure> failure;
  if (tls_) failure = co_await tls_->secure(*stream);
  if (failure) co_return failure->detail;
  co_return std::move(stream);
}

/// Gives the refusal, if there is one. No command may go before this, or it could run in the wrong database.
Task<std::string> RedisClient::greet(Stream& stream, ReplyReader& replies) {
  std::vector<RedisCommand> commands;
  if (!address_.user.empty()) commands.push_back({"AUTH", address_.user, address_.password});
  if (address_.user.empty() && !address_.password.empty()) commands.push_back({"AUTH", address_.password});
  if (address_.database != 0) commands.push_back({"SELECT", std::to_string(address_.database)});
  commands.push_back(channel_.empty() ? RedisCommand{"PING"} : RedisCommand{"SUBSCRIBE", channel_});
  for (const RedisCommand& command : commands) {
    const std::string bytes = encode(command);
    co_await stream.write(bytes);
    const auto reply = co_await replies.next();
    if (!reply) co_return "Redis closed the connection; if it expects TLS, use rediss://";
    // Only the first word, since an error can quote the command's arguments.
    if (!reply->error.empty())
      co_return "Redis refused " + command.front() + ": " + reply->error.substr(0, reply->error.find(' '));
  }
  co_return "";
}

Task<> RedisClient::write_commands(Stream& stream) {
  for (bool written = true; written;) {
    co_await await_command();
    const std::string bytes = std::exchange(unsent_, {});
    written = co_await stream.write(bytes);
  }
}

Task<> RedisClient::read_replies(ReplyReader& replies) {
  for (;;) {
    auto reply = co_await replies.next();
    if (!reply || (pending_.empty() && !on_message_)) co_return;
    const OnReply on_reply = pending_.empty() ? on_message_ : std::move(pending_.front().on_reply);
    if (!pending_.empty()) pending_.pop_front();
    on_reply(std::move(*reply));
  }
}

Task<> RedisClient::watch_for_silence(const ReplyReader& replies) {
  while (pending_.empty() || now() < pending_.front().due + time_to_move(replies.partial_size())) {
    co_await commands_.wait_unless(!pending_.empty());
    co_await sleep_for(overdue_check);
  }
}

}  // namespace backstop
