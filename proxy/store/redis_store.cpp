// Keys in Redis or Valkey. Each change is one script, and so atomic.
//
//   backstop:{HEX}        a hash: version, state (a KeyState), fingerprint, owner, lease_end, answer
//   backstop:{HEX}:live   what there is so far of a running stream
//
// Leases are on Redis's own clock, so the replicas' clocks do not matter.
#include <fmt/format.h>

#include <map>

#include "policies/text/strings.hpp"
#include "proxy/net/event_loop.hpp"
#include "proxy/store/redis_client.hpp"

namespace backstop {
namespace {

constexpr int renewals_per_lease = 4;

constexpr std::string_view prelude = R"(
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local version, state, fingerprint, owner, lease_end = unpack(redis.call('HMGET', KEYS[1], 'version', 'state', 'fingerprint', 'owner', 'lease_end'))
if version and version ~= '1' then return redis.error_reply('a newer release wrote this key') end
local mine = state == '0' and owner == ARGV[1]
if state == '0' and tonumber(lease_end) < now then state = '3' end
local function record(offset)
  local bytes = state == '0' and redis.call('GETRANGE', KEYS[2], offset, -1) or redis.call('HGET', KEYS[1], 'answer')
  return {state, fingerprint, owner, bytes or ''}
end
local function extend(lease, ttl)
  redis.call('HSET', KEYS[1], 'lease_end', string.format('%d', now + lease))
  redis.call('PEXPIRE', KEYS[1], ttl)
  redis.call('PEXPIRE', KEYS[2], ttl)
end
)";

// Each takes the owner first, and then the arguments that it names.
constexpr std::string_view claim_script = R"(
local lease, ttl, own_fingerprint, afresh_states = unpack(ARGV, 2)
if state and not (fingerprint == own_fingerprint and string.find(afresh_states, state)) then return record(0) end
redis.call('HSET', KEYS[1], 'version', 1, 'state', 0, 'fingerprint', own_fingerprint, 'owner', ARGV[1])
redis.call('DEL', KEYS[2])
extend(lease, ttl)
return {})";

constexpr std::string_view read_script = "local offset = ARGV[2] return state and record(offset) or {}";

constexpr std::string_view renew_script = "local lease, ttl = unpack(ARGV, 2) if mine then extend(lease, ttl) end";

constexpr std::string_view append_script = R"(
local offset, bytes = unpack(ARGV, 2)
if not mine or redis.call('STRLEN', KEYS[2]) ~= tonumber(offset) then return end
redis.call('APPEND', KEYS[2], bytes)
redis.call('PEXPIRE', KEYS[2], redis.call('PTTL', KEYS[1])))";

// Redis lets a script that has begun to write go on past maxmemory, so the DEL in front sees the answer stored.
constexpr std::string_view finish_script = R"(
local new_state, answer, ttl = unpack(ARGV, 2)
if not mine then return end
redis.call('DEL', KEYS[2])
redis.call('HSET', KEYS[1], 'state', new_state, 'answer', answer)
redis.call('PEXPIRE', KEYS[1], ttl))";

constexpr std::string_view release_script = "if mine then redis.call('DEL', KEYS[1], KEYS[2]) end";

constexpr std::string_view abandon_script = "if mine then redis.call('HSET', KEYS[1], 'lease_end', 0) end";

std::string milliseconds(Duration duration) { return std::to_string(duration / 1ms); }
std::string number_of(KeyState state) { return std::to_string(static_cast<int>(state)); }

RedisCommand script(std::string_view body, const std::string& key, std::int64_t owner, RedisCommand arguments = {}) {
  const std::string name =
      fmt::format("backstop:{{{:02x}}}", fmt::join(std::vector<unsigned char>(key.begin(), key.end()), ""));
  RedisCommand command{"EVAL", std::string(prelude).append(body), "2", name, name + ":live", std::to_string(owner)};
  std::ranges::move(arguments, std::back_inserter(command));
  return command;
}

Lookup lookup_from(RedisReply reply, Lookup::Result if_empty) {
  if (!reply.error.empty()) return {Lookup::unavailable, {}, std::move(reply.error)};
  if (reply.values.empty()) return {if_empty};
  const auto state = parse_number<int>(reply.values.front());
  if (reply.values.size() != 4 || !state) return {Lookup::unavailable, {}, "Redis gave a reply of the wrong shape"};
  return {Lookup::found,
          {static_cast<KeyState>(*state), std::move(reply.values[1]),
           parse_number<std::int64_t>(reply.values[2]).value_or(0), std::move(reply.values[3])}};
}

class RedisStore final : public Store {
 public:
  RedisStore(const RedisAddress& address, Duration lease)
      : lease_(lease), thread_([this, address] { return run(address); }) {}

  Task<Lookup> claim(const Claim& claim) override {
    std::string afresh_states;
    for (const KeyState state : {KeyState::too_large, KeyState::abandoned}) {
      if (runs_afresh(state, claim.rights)) afresh_states += number_of(state);
    }
    const Promise<Lookup> promise;
    send(script(claim_script, claim.key, claim.owner,
                {milliseconds(lease_), lifetime(claim), claim.fingerprint, afresh_states}),
         [this, promise, claim](RedisReply reply) {
           Lookup lookup = lookup_from(std::move(reply), Lookup::claimed);
           if (lookup.result == Lookup::claimed) held_.emplace(claim.owner, claim);
           promise.set(std::move(lookup));
         });
    return promise.result();
  }

  Task<Lookup> read(const std::string& key, std::uint64_t offset) override {
    const Promise<Lookup> promise;
    send(script(read_script, key, 0, {std::to_string(offset)}),
         [promise](RedisReply reply) { promise.set(lookup_from(std::move(reply), Lookup::missing)); });
    return promise.result();
  }

  void append(const Claim& claim, std::uint64_t offset, std::string_view bytes) override {
    send(script(append_script, claim.key, claim.owner, {std::to_string(offset), std::string(bytes)}), {});
  }

  Task<bool> finish(const Claim& claim, KeyState state, std::string bytes) override {
    return settle(claim, script(finish_script, claim.key, claim.owner,
                                {number_of(state), std::move(bytes), milliseconds(claim.ttl)}));
  }

  Task<bool> release(const Claim& claim) override {
    return settle(claim, script(release_script, claim.key, claim.owner));
  }

  void forget(const Claim& claim) override {
    thread_.post([this, key = claim.key, owner = claim.owner] {
      if (held_.erase(owner) > 0) client_->send(script(abandon_script, key, owner));
    });
  }

  StoreUsage usage() override { return {up_}; }

 private:
  /// A running claim's record must outlast its lease, however short the ttl.
  std::string lifetime(const Claim& claim) const { return milliseconds(claim.ttl + lease_); }

  void send(RedisCommand command, RedisClient::OnReply on_reply) {
    thread_.post(
        [this, command = std::move(command), on_reply = std::move(on_reply)] { client_->send(command, on_reply); });
  }

  Task<bool> settle(const Claim& claim, RedisCommand command) {
    const Promise<bool> promise;
    send(std::move(command), [this, promise, owner = claim.owner](const RedisReply& reply) {
      if (reply.error.empty()) held_.erase(owner);
      promise.set(reply.error.empty());
    });
    return promise.result();
  }

  Task<> run(RedisAddress address) {
    RedisClient client(std::move(address));
    client_ = &client;
    auto connection = client.run();
    for (;;) {
      const bool ended = co_await done_by(connection, now() + lease_ / renewals_per_lease);
      if (ended) co_return connection.result();
      up_ = client.is_connected();
      for (const auto& [owner, claim] : held_) {
        client.send(script(renew_script, claim.key, owner, {milliseconds(lease_), lifetime(claim)}));
      }
    }
  }

  Duration lease_;
  std::atomic<bool> up_ = true;
  RedisClient* client_ = nullptr;       // on thread_
  std::map<std::int64_t, Claim> held_;  // on thread_
  LoopThread thread_;
};

}  // namespace

std::unique_ptr<Store> redis_store(const RedisAddress& address, Duration lease) {
  return std::make_unique<RedisStore>(address, lease);
}

}  // namespace backstop
