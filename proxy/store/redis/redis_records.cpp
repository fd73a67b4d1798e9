#include "proxy/store/redis/redis_records.hpp"

#include <fmt/format.h>

#include "proxy/store/redis/redis_script.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

// While a cluster moves a slot, a script may touch only what is on its node. So whatever uses the live bytes may fail.
// Redis lets a script that has begun to write go on past maxmemory, so a PEXPIRE comes first wherever a claim is held.
constexpr std::string_view record_script = R"(
local operation, me = ARGV[1], ARGV[2]
local key, live = KEYS[1], KEYS[1] .. ':live'
if operation == 'probe' then
  for _, command in ipairs({{'TIME'}, {'HMGET', key, 'a'}, {'HGET', key, 'a'}, {'HSTRLEN', key, 'a'}, {'PTTL', key},
                            {'HSET', key, 'a', ''}, {'DEL', key}, {'PEXPIRE', key, 1}, {'STRLEN', key},
                            {'GETRANGE', key, 0, 0}, {'APPEND', key, ''}, {'DEL', key}}) do
    local reply = redis.pcall(unpack(command))
    if type(reply) == 'table' and reply.err then return redis.error_reply(reply.err .. ' (' .. command[1] .. ')') end
  end
  return
end

local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local version, state, fingerprint, owner, lease_end, context =
  unpack(redis.call('HMGET', key, 'version', 'state', 'fingerprint', 'owner', 'lease_end', 'context'))
if version and version ~= '1' then return redis.error_reply('a newer release wrote this key') end
local mine = state == '0' and owner == me
if state == '0' and tonumber(lease_end) < now then state = '3' end

local function record(offset)
  local size = state == '0' and redis.pcall('STRLEN', live) or redis.call('HSTRLEN', key, 'answer') + offset
  if operation ~= 'read_large' and type(size) == 'number' and size - offset > 262144 then
    return {state == '0' and 'running' or 'finished'}
  end
  local bytes = state == '0' and redis.pcall('GETRANGE', live, offset, -1) or redis.call('HGET', key, 'answer')
  return {state, fingerprint, owner, type(bytes) == 'string' and bytes or '', context or ''}
end
local function extend(lease, ttl)
  redis.call('PEXPIRE', key, ttl)
  redis.call('HSET', key, 'lease_end', string.format('%d', now + lease))
  redis.pcall('PEXPIRE', live, ttl)
end
local function write(new_state, own_fingerprint, own_context)
  redis.call('HSET', key, 'version', 1, 'format', 2, 'state', new_state, 'fingerprint', own_fingerprint, 'owner', me, 'context', own_context)
end
local function remove()
  redis.pcall('DEL', live)
  return redis.call('DEL', key)
end

if operation == 'claim' then
  local lease, ttl, own_fingerprint, own_context, afresh_states = unpack(ARGV, 3)
  if state and not (fingerprint == own_fingerprint and string.find(afresh_states, state)) then return record(0) end
  write(0, own_fingerprint, own_context)
  redis.pcall('DEL', live)
  extend(lease, ttl)
elseif (operation == 'read' or operation == 'read_large') and state then
  local offset = ARGV[3]
  return record(offset)
elseif operation == 'renew' and mine then
  local lease, ttl = unpack(ARGV, 3)
  extend(lease, ttl)
elseif operation == 'append' and mine then
  local offset, bytes = unpack(ARGV, 3)
  if redis.pcall('STRLEN', live) ~= tonumber(offset) then return end
  redis.call('APPEND', live, bytes)
  redis.call('PEXPIRE', live, redis.call('PTTL', key))
elseif operation == 'finish' and (mine or not state) then  -- a failover may have lost the claim
  local new_state, ttl, own_fingerprint, own_context, answer = unpack(ARGV, 3)
  redis.call('PEXPIRE', key, ttl + 1000)
  redis.pcall('DEL', live)
  redis.call('HSET', key, 'answer', answer)
  write(new_state, own_fingerprint, own_context)
  redis.call('PEXPIRE', key, ttl)
elseif operation == 'release' and mine then
  remove()
elseif operation == 'abandon' and mine then
  extend(-now, redis.call('PTTL', key))
elseif operation == 'describe' and state then
  return {state, owner, redis.call('PTTL', key)}
elseif operation == 'free' and owner == me and state ~= '0' then
  return remove()
end)";

}  // namespace

std::string record_name(std::string_view hex) { return fmt::format("backstop:{{{}}}", hex); }

Task<RedisReply> read_finished_record(RedisClient& client, std::string name) {
  RedisCommand command{{"HMGET", name, "state", "fingerprint", "owner", "answer", "context"}, nullptr, true};
  RedisReply reply = co_await client.send(std::move(name), std::move(command));
  if (!reply.elements.empty() && reply.elements.front().text.empty()) reply.elements.clear();
  co_return std::move(reply);
}

Task<RedisReply> run_on_record(RedisClient& client, std::string_view operation, std::string name, std::int64_t owner,
                               RedisCommand arguments) {
  std::string unknown = co_await client.until_known();
  if (!unknown.empty()) co_return RedisReply{.error = std::move(unknown), .is_lost = true};
  std::vector<std::string> keys{name};
  // A cluster refuses a script with two keys for as long as their slot is being moved, unless both exist.
  if (!client.map().is_cluster()) keys.push_back(name + ":live");
  arguments.words.insert(arguments.words.begin(), std::to_string(owner));
  arguments.words.emplace(arguments.words.begin(), operation);

  static const RedisScript script(record_script);
  co_return co_await script.run(client, std::move(keys), std::move(arguments));
}

}  // namespace backstop
