#include "proxy/store/redis/redis_script.hpp"

#include <openssl/sha.h>

#include <array>

#include "text/strings.hpp"

namespace backstop {

RedisScript::RedisScript(std::string_view text) : text_(text) {
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  SHA1(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  hash_ = to_hex({reinterpret_cast<const char*>(digest.data()), digest.size()});
}

Task<RedisReply> RedisScript::run(RedisClient& client, std::vector<std::string> keys, RedisCommand arguments) const {
  RedisCommand command{
      {"EVALSHA", hash_, std::to_string(keys.size())}, std::move(arguments.last_word), arguments.has_large_reply};
  command.words.insert(command.words.end(), keys.begin(), keys.end());
  std::ranges::move(arguments.words, std::back_inserter(command.words));

  RedisReply reply = co_await client.send(keys.front(), command);
  if (!reply.error.starts_with("NOSCRIPT")) co_return std::move(reply);
  command.words[0] = "EVAL";
  command.words[1] = text_;
  co_return co_await client.send(keys.front(), command);
}

}  // namespace backstop
