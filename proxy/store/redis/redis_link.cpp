#include "proxy/store/redis/redis_link.hpp"

#include <fmt/format.h>

#include <stdexcept>

#include "proxy/telemetry/log.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

constexpr const char* wants_certificate =
    "Redis wants a client certificate that it trusts: name one in store_cert_file and store_key_file";
constexpr Duration longest_silence = 2s;
constexpr Duration silence_check = 100ms;
constexpr Duration pause_before_reconnecting = 100ms;
constexpr Duration longest_wait_for_down_node = 300ms;
constexpr std::size_t link_piece = 64 * kib;
constexpr std::uint64_t most_in_buffers = 8 * mib;
constexpr std::uint64_t slowest_bytes_per_second = 1 * mib;

}  // namespace

RedisLink::RedisLink(RedisAddress address, Endpoint node, Terms terms)
    : address_(std::move(address)), node_(std::move(node)), terms_(std::move(terms)), running_(run()) {
  running_.start();
}

Task<RedisReply> RedisLink::send(RedisCommand command) {
  if (is_broken()) return ready(RedisReply{.error = error_, .is_lost = true});
  unsent_.push_back(std::make_shared<Pending>());
  unsent_.back()->time_in_buffers = std::min(command.size(), most_in_buffers) / slowest_bytes_per_second * 1s;
  unsent_.back()->command = std::move(command);
  commands_.notify();
  return reply_to(unsent_.back());
}

Task<RedisReply> RedisLink::reply_to(std::shared_ptr<Pending> pending) {
  co_await pending->arrival.wait_unless(pending->reply.has_value());
  co_return std::move(*pending->reply);
}

void RedisLink::settle(Pending& pending, RedisReply reply) {
  pending.reply = std::move(reply);
  pending.arrival.notify();
}

Task<> RedisLink::run() {
  try {
    auto serving = serve();
    auto watching = watch_for_silence();
    co_await either(serving, watching);
    if (serving.done()) serving.result();
    error_ = "Redis does not respond";
  } catch (const std::runtime_error& error) {
    error_ = error.what();
  }
  stream_.reset();
  // Servers close idle connections, and the next command opens another.
  if (!lacks_channel_ && (!greeted_ || backlog() > 0))
    log::warn_rarely("no connection to Redis", {{"error", error_}, {"address", to_string(node_)}});
  for (const auto& each : std::exchange(unanswered_, {}))
    settle(*each, {.error = error_, .is_lost = true, .may_have_run = true});
  for (const auto& each : std::exchange(unsent_, {})) settle(*each, {.error = error_, .is_lost = true});
}

/// Ends only by throwing.
Task<> RedisLink::serve() {
  if (terms_.node_seems_down) co_await sleep_for(pause_before_reconnecting);
  co_await connect();
  co_await greet();
  greeted_ = true;
  auto writing = write_commands();
  writing.start();
  for (;;) {
    RedisReply reply = co_await next_reply();
    if (terms_.on_message) {
      terms_.on_message(reply);
      continue;
    }
    if (unanswered_.empty()) throw std::runtime_error("Redis sent a reply to no command");
    settle(*unanswered_.front(), std::move(reply));
    unanswered_.pop_front();
  }
}

Task<> RedisLink::connect() {
  // Nodes name each other by address, while a certificate may hold only the name that we were given.
  std::vector<std::string> names{node_.host};
  if (is_ip_address(node_.host) && address_.seeds.front().host != node_.host)
    names.push_back(address_.seeds.front().host);
  std::optional<Failure> failure;
  for (const std::string& name : names) {
    Dialer dialer(node_);  // a new one, since a failover may have changed what the name stands for
    Dialed dialed = co_await dialer.dial();
    if (const auto* unreachable = std::get_if<Failure>(&dialed)) throw std::runtime_error(unreachable->detail);
    stream_ = std::get<0>(std::move(dialed));
    if (!address_.tls) co_return;
    tls_.emplace(name, address_.credentials.pems);
    failure = co_await tls_->secure(*stream_);
    if (!failure) co_return;
  }
  throw std::runtime_error(failure->cause == Cause::certificate && stream_->certificate_refusal() != nullptr
                               ? wants_certificate
                               : failure->detail);
}

/// No command may go before this, or it could run in the wrong database.
Task<> RedisLink::greet() {
  const auto& [user, password, pems] = address_.credentials;
  std::vector<std::vector<std::string>> commands;
  if (!user.empty()) commands.push_back({"AUTH", user, password});
  // A sentinel's users are its own. Most have only the servers' password, or none at all.
  if (!password.empty() && (user.empty() || terms_.to_sentinel)) commands.insert(commands.begin(), {"AUTH", password});
  if (address_.database != 0 && !terms_.to_sentinel) commands.push_back({"SELECT", std::to_string(address_.database)});
  commands.push_back({"PING"});
  if (terms_.on_message) commands.push_back({"SUBSCRIBE", terms_.channel});

  bool is_logged_in = false;
  for (const auto& words : commands) {
    const std::string& name = words.front();
    if (name == "AUTH" && is_logged_in) continue;
    const std::string refusal = co_await ask_first(words);
    is_logged_in = is_logged_in || refusal.empty();
    if (refusal.empty() || (name == "AUTH" && terms_.to_sentinel) || (name == "PING" && refusal == "NOPERM")) continue;
    lacks_channel_ = name == "SUBSCRIBE";
    throw std::runtime_error(fmt::format("Redis refused {}: {}", name, refusal));
  }
}

/// Gives only the first word of an error, since that can quote the command's arguments.
Task<std::string> RedisLink::ask_first(std::vector<std::string> words) {
  const std::string bytes = RedisCommand{std::move(words)}.encoded_start();
  co_await stream_->write(bytes);
  const RedisReply reply = co_await next_reply();
  co_return std::string(before(reply.error, ' '));
}

Task<RedisReply> RedisLink::next_reply() {
  for (;;) {
    if (auto reply = parser_.take(unread_)) co_return std::move(*reply);
    received_.clear();
    const Transfer got = stream_->read(received_, link_piece);
    unread_ = received_;
    if (got.status == Transfer::moved) {
      last_progress_ = now();
    } else if (got.status == Transfer::would_block) {
      co_await stream_->readable();
    } else if (stream_->certificate_refusal() != nullptr) {
      throw std::runtime_error(wants_certificate);
    } else {
      throw std::runtime_error(greeted_ ? "the connection to Redis was lost"
                                        : "Redis closed the connection; if it expects TLS, use rediss://");
    }
  }
}

/// A failure here shows to the reader too, as a closed connection or as silence.
Task<> RedisLink::write_commands() {
  for (std::string bytes;; bytes.clear()) {
    co_await commands_.wait_unless(!unsent_.empty());
    while (!unsent_.empty() && bytes.size() < link_piece) {
      const auto pending = unanswered_.emplace_back(std::move(unsent_.front()));
      unsent_.pop_front();
      const RedisCommand command = std::move(pending->command);
      bytes += command.encoded_start();
      for (std::uint64_t at = 0; command.last_word && at < command.last_word->size(); at += link_piece) {
        if (at > 0) {
          co_await stream_->write(bytes);
          bytes.clear();
          if (!unanswered_.empty() && unanswered_.front() == pending) last_progress_ = now();
        }
        command.last_word->copy(at, link_piece, bytes);
      }
      if (command.last_word) bytes += "\r\n";
    }
    co_await stream_->write(bytes);
  }
}

Task<> RedisLink::watch_for_silence() {
  while (!greeted_ && now() < last_progress_ + longest_silence) {
    co_await sleep_for(silence_check);
    for (; !greeted_ && terms_.node_seems_down && !unsent_.empty() &&
           now() >= unsent_.front()->since + longest_wait_for_down_node;
         unsent_.pop_front())
      settle(*unsent_.front(), {.error = "Redis does not respond", .is_lost = true});
  }
  while (greeted_) {
    co_await commands_.wait_unless(!unsent_.empty() || !unanswered_.empty());
    co_await sleep_for(silence_check);
    if (!unanswered_.empty() && now() >= std::max(last_progress_, unanswered_.front()->since) + longest_silence +
                                             unanswered_.front()->time_in_buffers)
      break;
  }
}

}  // namespace backstop
