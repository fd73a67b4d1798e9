#include "proxy/store/redis/redis_store.hpp"

#include "proxy/store/redis/redis_records.hpp"
#include "proxy/store/redis/redis_tallies.hpp"
#include "proxy/store/stores.hpp"
#include "proxy/telemetry/log.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

constexpr int renewals_per_lease = 4;
constexpr Duration time_between_probes = 1s;
// For a Redis that cannot evict, as far as we know.
constexpr Duration eviction_check_when_idle = 10min;
constexpr Duration eviction_check_when_claiming = 1s;

std::string milliseconds(Duration duration) { return std::to_string(duration / 1ms); }
std::string number_of(KeyState state) { return std::to_string(static_cast<int>(state)); }

Lookup lookup_from(RedisReply reply, Lookup::Result if_empty) {
  if (!reply.error.empty()) return {Lookup::unavailable, {}, std::move(reply.error)};
  auto& fields = reply.elements;
  if (fields.empty()) return {if_empty};
  const auto state = parse_number<int>(fields.front().text);
  if (fields.size() != 5 || !state) return {Lookup::unavailable, {}, "Redis gave a reply of the wrong shape"};
  return {Lookup::found,
          {static_cast<KeyState>(*state), std::move(fields[1].text),
           parse_number<std::int64_t>(fields[2].text).value_or(0), fields[3].bytes(), std::move(fields[4].text)}};
}

Task<> hand_over(Task<RedisReply> running, std::function<void(RedisReply)> on_reply) {
  RedisReply reply = co_await running;
  if (on_reply) on_reply(std::move(reply));
}

template <class T>
Task<> fulfil(Promise<T> promise, Task<T> making) {
  promise.set(co_await making);
}

}  // namespace

RedisStore::RedisStore(const RedisAddress& address, CooldownListener listener, Duration lease)
    : lease_(lease), thread_([this, address, listener = std::move(listener)] { return run(address, listener); }) {}

Task<Lookup> RedisStore::claim(const Claim& claim) {
  const Promise<Lookup> promise;
  thread_.post([this, claim, promise] { Loop::current().spawn(run_claim(claim, promise)); });
  return promise.result();
}

Task<> RedisStore::run_claim(Claim claim, Promise<Lookup> promise) {
  RedisCommand arguments{lease_terms(claim)};
  arguments.words.push_back(claim.fingerprint);
  arguments.words.push_back(claim.context);
  std::string& afresh_states = arguments.words.emplace_back();
  for (const KeyState state : {KeyState::too_large, KeyState::abandoned}) {
    if (runs_afresh(state, claim.rights)) afresh_states += number_of(state);
  }
  auto claiming = run_on_record(*client_, "claim", record_name(to_hex(claim.key)), claim.owner, std::move(arguments));
  RedisReply reply = co_await claiming;
  const bool may_have_run = reply.may_have_run;
  Lookup lookup = lookup_from(std::move(reply), Lookup::claimed);
  lookup.may_have_claimed = may_have_run;
  if (lookup.result == Lookup::unavailable) probed_key_ = claim.key;
  if (lookup.result != Lookup::found) up_ = lookup.result == Lookup::claimed;

  if (lookup.result == Lookup::claimed && !claim.rights.repeatable && !may_evict_) {
    std::string doubt = co_await doubt_about(claim);
    if (!doubt.empty()) lookup = {Lookup::unavailable, {}, std::move(doubt), true};
  }
  if (lookup.result == Lookup::claimed) held_.emplace(claim.owner, claim);
  promise.set(std::move(lookup));
}

/// Why a key that was free may yet have been used. Only a look after its claim sees every eviction before that.
Task<std::string> RedisStore::doubt_about(const Claim& claim) {
  auto checking =
      evictions_->check(client_->map().primary_for(record_name(to_hex(claim.key))), eviction_check_when_claiming);
  const bool answered = co_await checking;
  if (!answered) co_return "Redis does not answer";
  const auto evicted = evictions_->latest();
  if (!evicted || now() >= *evicted + claim.ttl) co_return "";
  refuses_until_ = *evicted + claim.ttl;
  co_return "Redis has evicted keys within idempotency.ttl, and this may be one: set maxmemory-policy noeviction, or store_may_evict";
}

Task<Lookup> RedisStore::read(const std::string& key, std::uint64_t offset) {
  const Promise<Lookup> promise;
  post("read", {key}, {{std::to_string(offset)}},
       [promise](RedisReply reply) { promise.set(lookup_from(std::move(reply), Lookup::missing)); });
  return promise.result();
}

void RedisStore::append(const Claim& claim, std::uint64_t offset, std::string_view bytes) {
  const auto lease = up_ ? lease_for_piece(bytes) : nullptr;
  if (lease)
    post("append", claim, {{std::to_string(offset)}, Spool::of(std::string(bytes))},
         [lease](const RedisReply& /*unwanted*/) {});
}

Task<bool> RedisStore::finish(const Claim& claim, KeyState state, SharedBytes bytes) {
  return settle("finish", claim,
                {{number_of(state), milliseconds(claim.ttl), claim.fingerprint, claim.context}, std::move(bytes)});
}

Task<bool> RedisStore::release(const Claim& claim) { return settle("release", claim, {}); }

void RedisStore::forget(const Claim& claim) {
  thread_.post([this, claim] {
    if (held_.erase(claim.owner) > 0) begin("abandon", claim);
  });
}

Task<std::optional<Spent>> RedisStore::add_up(const Tally& tally) {
  const Promise<std::optional<Spent>> promise;
  thread_.post([this, tally, promise] { Loop::current().spawn(fulfil(promise, add_up_in_redis(*client_, tally))); });
  return promise.result();
}

void RedisStore::announce_cooldown(std::uint64_t key, Duration hint) {
  thread_.post([this, key, hint] { Loop::current().spawn(cooldowns_->announce(key, hint)); });
}

void RedisStore::use(RedisCredentials credentials) {
  thread_.post([this, credentials = std::move(credentials)] { client_->use(credentials); });
}

void RedisStore::post(std::string_view operation, const Claim& claim, RedisCommand arguments, OnReply on_reply) {
  thread_.post([=, this, arguments = std::move(arguments), on_reply = std::move(on_reply)] {
    begin(operation, claim, arguments, on_reply);
  });
}

void RedisStore::begin(std::string_view operation, const Claim& claim, RedisCommand arguments, OnReply on_reply) {
  auto running = run_on_record(*client_, operation, record_name(to_hex(claim.key)), claim.owner, std::move(arguments));
  Loop::current().spawn(hand_over(std::move(running), std::move(on_reply)));
}

Task<bool> RedisStore::settle(std::string_view operation, const Claim& claim, RedisCommand arguments) {
  const Promise<bool> promise;
  post(operation, claim, std::move(arguments), [this, promise, owner = claim.owner](const RedisReply& reply) {
    if (reply.error.empty()) held_.erase(owner);
    promise.set(reply.error.empty());
  });
  return promise.result();
}

/// A running claim's record must outlast its lease, however short the ttl.
std::vector<std::string> RedisStore::lease_terms(const Claim& claim) const {
  return {milliseconds(lease_), milliseconds(claim.ttl + lease_)};
}

Task<> RedisStore::run(RedisAddress address, CooldownListener listener) {
  RedisClient client(std::move(address));
  RedisCooldowns cooldowns(client, std::move(listener));
  RedisEvictions evictions(client);
  client_ = &client;
  evictions_ = &evictions;
  cooldowns_ = &cooldowns;
  auto renewing = renew_claims();
  renewing.start();
  co_await check_health();
}

Task<> RedisStore::renew_claims() {
  for (;;) {
    co_await sleep_for(lease_ / renewals_per_lease);
    for (const auto& [owner, claim] : held_) begin("renew", claim, {lease_terms(claim)});
  }
}

/// Errors are replies, so an open connection proves nothing. The probe is refused wherever a claim would be, and
/// writes nothing.
Task<> RedisStore::check_health() {
  for (;; co_await sleep_for(time_between_probes)) {
    auto probing = run_on_record(*client_, "probe", record_name(to_hex(probed_key_)) + ":probe", 0);
    const RedisReply reply = co_await probing;
    up_ = reply.error.empty();
    if (!up_ && !reply.is_lost) log::warn_rarely("Redis takes no keys", {{"error", before(reply.error, ' ')}});
    if (!reply.is_lost) cooldowns_->keep_listening();
    if (!up_) continue;
    const std::vector<Endpoint> primaries = client_->map().primaries();
    for (const Endpoint& node : primaries) co_await evictions_->check(node, eviction_check_when_idle);
  }
}

}  // namespace backstop
