#include "proxy/store/redis/redis_store.hpp"

#include "proxy/store/redis/redis_records.hpp"
#include "proxy/store/redis/redis_tallies.hpp"
#include "proxy/store/stores.hpp"
#include "proxy/telemetry/log.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

constexpr int renewals_per_lease = 4;
/// Some services bill for each command, so a Redis that nobody uses or asks about is seldom probed.
constexpr Duration least_time_between_probes = 1s;
constexpr Duration time_between_idle_probes = 10min;
/// Pieces of streams share the connection of leases and claims, and must not fill it.
constexpr std::uint64_t most_being_appended = 512 * kib;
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

Task<> unheeded(Task<RedisReply> running) { co_await running; }

template <class T>
Task<> fulfil(Promise<T> promise, Task<T> making) {
  promise.set(co_await making);
}

}  // namespace

RedisStore::RedisStore(const RedisAddress& address, CooldownListener listener, Duration lease)
    : lease_(lease), thread_([this, address, listener = std::move(listener)] { return run(address, listener); }) {}

template <class Start>
auto RedisStore::on_own_thread(Start start) {
  const Promise<decltype(start().result())> promise;
  thread_.post([promise, start] { Loop::current().spawn(fulfil(promise, start())); });
  return promise.result();
}

Task<RedisReply> RedisStore::operate(std::string_view operation, const Claim& claim, RedisCommand arguments) {
  return run_on_record(*client_, operation, record_name(to_hex(claim.key)), claim.owner, std::move(arguments));
}

Task<Lookup> RedisStore::claim(const Claim& claim) {
  return on_own_thread([this, claim] { return run_claim(claim); });
}

Task<Lookup> RedisStore::run_claim(Claim claim) {
  RedisCommand arguments{lease_terms(claim)};
  arguments.words.push_back(claim.fingerprint);
  arguments.words.push_back(claim.context);
  std::string& afresh_states = arguments.words.emplace_back();
  for (const KeyState state : {KeyState::too_large, KeyState::abandoned}) {
    if (runs_afresh(state, claim.rights)) afresh_states += number_of(state);
  }
  RedisReply reply = co_await operate("claim", claim, std::move(arguments));
  const bool may_have_run = reply.may_have_run;
  Lookup lookup = co_await look_up(claim, std::move(reply), 0, Lookup::claimed);
  lookup.may_have_claimed = may_have_run;
  if (lookup.result == Lookup::unavailable) {
    probed_key_ = claim.key;
    wants_probe_ = true;  // which says why
  }
  if (lookup.result != Lookup::found) up_ = lookup.result == Lookup::claimed;

  if (lookup.result == Lookup::claimed && !claim.rights.repeatable && !may_evict_) {
    std::string doubt = co_await doubt_about(claim);
    if (!doubt.empty()) lookup = {Lookup::unavailable, {}, std::move(doubt), true};
  }
  if (lookup.result == Lookup::claimed) held_.emplace(claim.owner, Held{claim});
  co_return std::move(lookup);
}

/// Fetches a large record on a connection of its own.
Task<Lookup> RedisStore::look_up(Claim claim, RedisReply reply, std::uint64_t offset, Lookup::Result if_empty) {
  if (reply.elements.size() != 1) co_return lookup_from(std::move(reply), if_empty);
  RedisCommand arguments{{std::to_string(offset)}, nullptr, true};
  auto reading = reply.elements.front().text == "finished"
                     ? read_finished_record(*client_, record_name(to_hex(claim.key)))
                     : operate("read_large", claim, std::move(arguments));
  reply = co_await reading;
  if (reply.elements.empty() && reply.error.empty() && if_empty == Lookup::claimed)
    reply.error = "the key has just expired";
  co_return lookup_from(std::move(reply), if_empty);
}

/// Why a key that was free may yet have been used. Only a look after its claim sees every eviction before that.
Task<std::string> RedisStore::doubt_about(const Claim& claim) {
  auto checking =
      evictions_->check(client_->map().primary_for(record_name(to_hex(claim.key))), eviction_check_when_claiming);
  const bool answered = co_await checking;
  if (!answered) co_return "Redis does not respond";
  const auto evicted = evictions_->latest();
  if (!evicted || now() >= *evicted + claim.ttl) co_return "";
  refuses_until_ = *evicted + claim.ttl;
  co_return "Redis has evicted keys within idempotency.ttl, and this may be one: set maxmemory-policy noeviction, or store_may_evict";
}

Task<Lookup> RedisStore::read(const std::string& key, std::uint64_t offset) {
  return on_own_thread([this, key, offset] { return run_read(key, offset); });
}

Task<Lookup> RedisStore::run_read(std::string key, std::uint64_t offset) {
  const Claim nobodys{std::move(key)};
  RedisCommand arguments{{std::to_string(offset)}};
  RedisReply reply = co_await operate("read", nobodys, std::move(arguments));
  co_return co_await look_up(nobodys, std::move(reply), offset, Lookup::missing);
}

void RedisStore::append(const Claim& claim, std::uint64_t offset, std::string_view bytes) {
  const auto lease = up_ ? lease_for_piece(bytes) : nullptr;
  if (!lease) return;
  thread_.post([this, claim, offset, lease, piece = Spool::of(std::string(bytes))] {
    Loop::current().spawn(run_append(claim, offset, piece));
  });
}

Task<> RedisStore::run_append(Claim claim, std::uint64_t offset, SharedBytes bytes) {
  const auto held = held_.find(claim.owner);
  const std::uint64_t size = bytes->size();
  // Whatever follows a piece that was dropped is of no use either.
  if (held == held_.end() || held->second.appended != offset || bytes_being_appended_ + size > most_being_appended)
    co_return;
  held->second.appended += size;
  bytes_being_appended_ += size;
  RedisCommand arguments{{std::to_string(offset)}, std::move(bytes)};
  co_await operate("append", claim, std::move(arguments));
  bytes_being_appended_ -= size;
}

Task<bool> RedisStore::finish(const Claim& claim, KeyState state, SharedBytes bytes) {
  return on_own_thread([this, claim, state, bytes = std::move(bytes)] { return run_finish(claim, state, bytes); });
}

Task<bool> RedisStore::run_finish(Claim claim, KeyState state, SharedBytes bytes) {
  RedisCommand arguments{{number_of(state), milliseconds(claim.ttl), claim.fingerprint, claim.context},
                         std::move(bytes)};
  // A server that will not take so much says no more than one that is down, so only small commands can tell which it
  // is.
  for (int tries = 0; arguments.is_large() && tries < 2; ++tries) {
    const bool finished = co_await settle("finish", claim, arguments);
    if (finished) co_return true;
    RedisCommand terms{lease_terms(claim)};
    const RedisReply renewal = co_await operate("renew", claim, std::move(terms));
    if (!renewal.error.empty()) co_return false;
  }
  if (arguments.is_large()) {
    log::warn_rarely(
        "Redis did not take a large response, so its key cannot replay it: lower limits.stored_response to what it "
        "takes");
    arguments.words.front() = number_of(KeyState::too_large);
    arguments.last_word = Spool::of({});
  }
  co_return co_await settle("finish", claim, std::move(arguments));
}

Task<bool> RedisStore::release(const Claim& claim) {
  return on_own_thread([this, claim] { return settle("release", claim, {}); });
}

Task<bool> RedisStore::settle(std::string_view operation, Claim claim, RedisCommand arguments) {
  const RedisReply reply = co_await operate(operation, claim, std::move(arguments));
  if (reply.error.empty()) held_.erase(claim.owner);
  co_return reply.error.empty();
}

void RedisStore::forget(const Claim& claim) {
  thread_.post([this, claim] {
    if (held_.erase(claim.owner) > 0) Loop::current().spawn(unheeded(operate("abandon", claim)));
  });
}

Task<std::optional<Spent>> RedisStore::add_up(const Tally& tally) {
  return on_own_thread([this, tally] { return add_up_in_redis(*client_, tally); });
}

Task<> RedisStore::refresh_usage() {
  auto probing = on_own_thread([this] { return probe_if_stale(); });
  co_await probing;
}

void RedisStore::announce_cooldown(std::uint64_t key, Duration hint) {
  thread_.post([this, key, hint] { Loop::current().spawn(cooldowns_->announce(key, hint)); });
}

void RedisStore::use(RedisCredentials credentials) {
  thread_.post([this, credentials = std::move(credentials)] { client_->use(credentials); });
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
    for (const auto& [owner, held] : held_)
      Loop::current().spawn(unheeded(operate("renew", held.claim, {lease_terms(held.claim)})));
  }
}

Task<> RedisStore::check_health() {
  for (;; co_await sleep_for(least_time_between_probes)) {
    if (wants_probe_ || now() >= probed_at_ + time_between_idle_probes) co_await probe_if_stale();
    if (client_->is_known() && !wants_probe_) cooldowns_->keep_listening();
  }
}

Task<bool> RedisStore::probe_if_stale() {
  if (is_probing_ || now() < probed_at_ + least_time_between_probes) co_return false;
  is_probing_ = true;
  probed_at_ = now();
  const OnExit end([this] { is_probing_ = false; });
  co_await probe();
  co_return true;
}

/// Errors are replies, so an open connection proves nothing. A probe runs each command that a key needs, and leaves
/// nothing behind.
Task<> RedisStore::probe() {
  auto probing = run_on_record(*client_, "probe", record_name(to_hex(probed_key_)) + ":probe", 0);
  const RedisReply reply = co_await probing;
  up_ = reply.error.empty();
  wants_probe_ = reply.is_lost;
  if (!up_ && !reply.is_lost) log::warn_rarely("Redis takes no keys", {{"error", reply.error}});
  if (!up_) co_return;
  const std::vector<Endpoint> primaries = client_->map().primaries();
  for (const Endpoint& node : primaries) co_await evictions_->check(node, eviction_check_when_idle);
}

}  // namespace backstop
