#include "proxy/settings/keys.hpp"

#include <fmt/format.h>

#include "policies/dialects/dialect.hpp"
#include "proxy/settings/auth_keys.hpp"
#include "proxy/settings/codecs.hpp"
#include "proxy/settings/error_rules.hpp"
#include "proxy/settings/place_codecs.hpp"
#include "proxy/settings/spend_keys.hpp"

// The field that a key sets, in a target that may be const or not.
#define FIELD(member) ([](auto& target) -> auto& { return target.member; })

namespace backstop {
namespace {

template <class Target>
struct Table {
  template <class Field, class T>
  static Key<Target> key(std::string_view path, Field field, Codec<T> codec, std::string_view about) {
    return {{path, about, codec.schema},
            [field, read = codec.read](Target& target, const Value& value) { field(target) = read(value); },
            [field, show = codec.show](const Target& target) { return show(field(target)); }};
  }

  template <class Field, class T = bool>
  static Key<Target> section(std::string_view path, Field mode, std::string_view about,
                             Codec<T> codec = section_switch()) {
    Key<Target> made = key(path, mode, std::move(codec), about);
    made.switches_section = true;
    return made;
  }
};

}  // namespace

// clang-format off
const std::vector<Key<Settings>>& top_level_keys() {
  using T = Table<Settings>;
  static const std::vector keys{
    T::key("version", FIELD(version), integer(1, 1), "The format of this file."),
    T::key("listen", FIELD(listen), endpoint(), "Where applications connect."),
    T::key("admin", FIELD(admin), or_off(endpoint()), "Where /healthz, /readyz, /metrics and the status page are served."),
    T::key("workers", FIELD(workers), integer(1, 256), "Threads that serve calls."),
    T::key("tls.cert_file", FIELD(certificate_pem), file_contents(), "Serve HTTPS with this PEM certificate chain."),
    T::key("tls.key_file", FIELD(key_pem), file_contents(), "The certificate's PEM private key."),
    T::key("data_dir", FIELD(data_dir), directory(), "Holds the SQLite store and spooled uploads."),
    T::key("store", FIELD(store), store(), "Where idempotency keys are kept: sqlite, memory, redis://..., rediss://... or redis+sentinel://..."),
    T::key("store_ca_file", FIELD(store_pems.extra_roots), certificates(), "PEM roots to trust for rediss://, beside the system's."),
    T::key("store_cert_file", FIELD(store_pems.certificate), certificates(), "A PEM certificate chain, for a rediss:// that wants a client certificate."),
      T::key("store_key_file", FIELD(store_pems.key), file_contents(), "That certificate's PEM private key."),
      T::key("store_may_evict", FIELD(store_may_evict), boolean(), "Send keyed side effects though Redis has evicted keys, and so may have lost theirs."),
    T::key("prices", FIELD(prices), prices(), "What a million tokens of each model cost. * matches any run of characters, and the first match wins."),
      T::key("log.level", FIELD(log.level), choice<log::Level>({"debug", "info", "warn", "error", "off"}), "The least severe lines to write."),
    T::key("log.format", FIELD(log.format), choice<log::Format>({"auto", "text", "json"}), "auto is text on a terminal, and JSON elsewhere."),
    T::key("log.access", FIELD(log.access), boolean(), "Write one line for each call."),
    T::key("shutdown.delay", FIELD(shutdown_delay), duration(0s), "How long to serve on after SIGTERM, while /readyz fails."),
    T::key("shutdown.drain", FIELD(shutdown_drain), duration(0s), "How long calls under way may then take."),
    T::key("limits.request_body", FIELD(limits.request_body), byte_size(1, 1024 * gib), "The largest request body."),
    T::key("limits.request_header_size", FIELD(limits.request_header_size), byte_size(kib, mib), "The largest request head."),
    T::key("limits.connections", FIELD(limits.connections), integer(1, 1'000'000), "The most client connections at once."),
    T::key("limits.memory", FIELD(limits.memory), byte_size(16 * mib, 1024 * gib), "What all calls and connections may use. The process needs up to 32 MB more."),
    T::key("limits.stored_response", FIELD(limits.stored_response), byte_size(1, 256 * mib), "The largest response that is kept for its key."),
    T::key("limits.store_size", FIELD(limits.store_size), byte_size(kib, 1024 * gib), "The size at which a sqlite or memory store is full."),
    T::key("access.token", FIELD(access.token), text(), "Callers must send this, as their API key or in Backstop-Token."),
    T::key("access.allow_anonymous", FIELD(access.allow_anonymous), boolean(), "Serve routes that add a key beyond loopback with no token."),
    T::key("access.origins", FIELD(access.origins), text_list(), "Web origins that may call routes that add a key."),
    T::key("access.hosts", FIELD(access.hosts), text_list(), "Dotted host names by which a loopback listener, those routes and the status page may be reached."),
  };
  return keys;
}

const std::vector<Key<Policy>>& policy_keys() {
  using T = Table<Policy>;
  constexpr std::string_view unless_set = "10m, or the SDK's timeout if longer";
  static const std::vector keys{
    T::key("timeouts.connect", FIELD(timeouts.connect), optional(duration(), "5s, doubling after each miss to 20s"), "DNS, TCP and TLS together."),
    T::key("timeouts.attempt", FIELD(timeouts.attempt), optional(duration_or_never(), unless_set), "One attempt, until the response head."),
    T::key("timeouts.first_token", FIELD(timeouts.first_token), or_off(duration()), "One attempt, until a stream's first content. A miss is retried."),
    T::key("timeouts.idle", FIELD(timeouts.idle), optional(duration_or_never(), unless_set), "Silence inside a response. A known dialect's pings count as silence."),
    T::key("timeouts.total", FIELD(timeouts.total), duration(), "The whole call: attempts, waits and stream."),
    T::key("timeouts.on_too_short", FIELD(timeouts.on_too_short), choice<OnTooShort>({"rescue", "warn"}), "What to do for a client whose timeout is in the wrong unit."),
    T::key("timeouts.rejoin", FIELD(timeouts.rejoin), or_off(duration()), "How long a timed-out call waits for its SDK's retry."),
    T::key("timeouts.client", FIELD(timeouts.client), or_off(duration()), "The caller's own timeout, for a client that does not declare it."),
    T::key("retry.max_attempts", FIELD(retry.max_attempts), integer(1, 100), "All attempts: the first, the SDK's own, fallbacks and hedges."),
    T::key("retry.statuses", FIELD(retry.statuses), statuses(), "Statuses to retry. 5xx stands for all but 501 and 505."),
    T::key("retry.backoff.base", FIELD(retry.backoff.base), duration(0s), "The ceiling of the first wait."),
    T::key("retry.backoff.multiplier", FIELD(retry.backoff.multiplier), number(1, 100), "How much the ceiling grows with each wait."),
    T::key("retry.backoff.max", FIELD(retry.backoff.max), duration(0s), "The highest ceiling."),
    T::key("retry.backoff.jitter", FIELD(retry.backoff.jitter), choice<Jitter>({"full", "equal", "decorrelated", "none"}), "How a wait is drawn."),
    T::key("retry.retry_after.cap", FIELD(retry.hint_cap), duration(0s), "The longest vendor's hint that is simply obeyed."),
    T::key("retry.retry_after.over_cap", FIELD(retry.over_cap), choice<OverCap>({"give_up", "clamp", "backoff"}), "What to do with a longer hint."),
    T::section("retry.budget", FIELD(retry.budget.enabled), "Bounds a route's retries in any 10 seconds."),
    T::key("retry.budget.ratio", FIELD(retry.budget.ratio), number(0, 100), "Retries allowed for each call."),
    T::key("retry.budget.min_per_second", FIELD(retry.budget.min_per_second), number(0, 1'000'000), "Retries allowed on top of those."),
    T::key("retry.resends", FIELD(retry.resends), or_off(duration()), "How long a failed call is remembered, to know its client's resend."),
    T::key("retry.final_status", FIELD(retry.final_status), or_off(integer(400, 599)), "Replaces a given-up 408, 429 or 5xx, for SDKs that ignore x-should-retry."),
    T::key("errors", FIELD(errors), error_rules(), "What to do with errors that the built-in table misjudges. The first match wins."),
    T::key("failover.after", FIELD(failover.after), integer(1, 100), "The attempts that an upstream gets before the next one is tried."),
    T::key("failover.when", FIELD(failover.when), failover_faults(), "The lasting errors after which a fallback is still tried."),
    T::key("streams.delivery", FIELD(delivery), choice<Delivery>({"live", "whole"}), "whole holds a repeatable stream to its end, so that a late cut is retried unseen."),
    T::key("idempotency.ttl", FIELD(idempotency.ttl), duration(), "How long a response is kept for its key."),
    T::key("idempotency.require_key", FIELD(idempotency.require_key), boolean(), "Refuse a call that is not repeatable and has no key."),
    T::key("idempotency.on_mismatch", FIELD(idempotency.on_mismatch), choice<OnMismatch>({"reject", "separate"}), "What another request under a known key is."),
    T::key("idempotency.upstream_honors_keys", FIELD(idempotency.upstream_honors_keys), boolean(), "The upstream deduplicates by key, so a keyed call in doubt may be resent."),
    T::key("idempotency.scope", FIELD(idempotency.scope), choice<KeyScope>({"credentials", "route"}), "Whether each caller has keys of its own, or all callers of the route share them."),
    T::key("idempotency.namespace", FIELD(idempotency.name_space), text(), "Keeps the keys of services on one store apart."),
    T::key("idempotency.ignore_headers", FIELD(idempotency.ignore_headers), header_names(), "Request headers that vary between sends of one call, beside those that Backstop knows."),
    T::key("patience", FIELD(patience), optional(duration_or_zero(), "3m, but generic routes park nothing"), "The longest that an outage or pacing delays one call, in all."),
    T::section("pacing", FIELD(pacing.enabled), "Sends calls at the rate that the account's limits allow.", optional(section_switch(), "as cooldown")),
    T::key("pacing.requests_per_minute", FIELD(pacing.requests_per_minute), or_off(integer(1, 2'000'000'000)), "A limit to keep to, beside any that the vendor's headers give."),
    T::key("pacing.tokens_per_minute", FIELD(pacing.tokens_per_minute), or_off(integer(1, 2'000'000'000)), "The same for tokens, input and output together."),
    T::key("priority", FIELD(priority), choice<Priority>({"normal", "high"}), "high goes first when calls are paced. The Backstop-Priority header beats it."),
    T::key("cooldown", FIELD(cooldown), boolean(), "A 429's hint delays every call with that credential and model."),
    T::section("breaker", FIELD(breaker.mode), "While an upstream is down, auto parks retries or diverts to a fallback, and on blocks every call.", breaker_mode()),
    T::key("breaker.failure_ratio", FIELD(breaker.failure_ratio), number(0.01, 1), "The share of failed attempts that opens the circuit."),
    T::key("breaker.min_calls", FIELD(breaker.min_calls), integer(1, 1'000'000), "The fewest attempts that can open it."),
    T::key("breaker.window", FIELD(breaker.window), duration(), "How far back attempts count."),
    T::key("breaker.open_for", FIELD(breaker.open_for), duration(), "The time between probes."),
    T::key("max_in_flight", FIELD(max_in_flight), or_off(integer(1, 1'000'000)), "The most attempts at once. The rest queue in order."),
    T::section("hedge", FIELD(hedge.enabled), "Races a second attempt of a slow, repeatable call."),
    T::key("hedge.after", FIELD(hedge.after), duration(), "How long an attempt may show no content before that."),
    T::section("pause_turn", FIELD(pause_turn.enabled), "Continues a plain Anthropic call that stops with pause_turn."),
    T::key("pause_turn.max_continuations", FIELD(pause_turn.max_continuations), integer(1, 100), "The most continuations of one call."),
    T::section("faults", FIELD(faults.enabled), "Makes attempts fail on purpose, to test an application."),
    T::key("faults.rate", FIELD(faults.rate), number(0, 1), "The share of attempts that fail."),
    T::key("faults.kinds", FIELD(faults.kinds), injected_faults(), "The failures to draw from."),
    T::section("spend", FIELD(spend.enabled), "Refuses inference with 402 once a period's calls, tokens or cost are used up."),
      T::key("spend.calls", FIELD(spend.calls), or_off(count()), "The most inference calls in a period."),
      T::key("spend.tokens", FIELD(spend.tokens), or_off(count()), "The most tokens, input and output together."),
      T::key("spend.cost", FIELD(spend.cost), or_off(amount()), "The most that they may cost, by prices."),
      T::key("spend.per", FIELD(spend.per), period(), "The period, counted from the epoch."),
      T::key("spend.by", FIELD(spend.by), choice<SpendBy>({"route", "caller"}), "Whether all callers share the bound, or each has its own."),
      T::key("repeatable", FIELD(repeatable), optional(boolean(), "by method and endpoint"), "Whether sending a call again can cost only money."),
    T::key("error_format", FIELD(error_format), choice<ErrorFormat>({"vendor", "tool_result"}), "The shape of a final failure's body."),
  };
  return keys;
}

const std::vector<Key<Route>>& route_keys() {
  static const std::vector keys{
    Table<Route>::key("vendor", FIELD(dialect), vendor(), "The API's dialect. By default the route's name, or else generic."),
  };
  return keys;
}

const std::vector<Key<Target>>& upstream_keys() {
  using T = Table<Target>;
  static const std::vector keys{
    Key<Target>{{"upstream", "The URL that calls go to. It may carry a path.", R"({"type":"string"})"}, read_upstream_url, &Target::url},
    T::key("region", FIELD(region), region_name(), "Picks the host of bedrock or vertex. By default, each request's own."),
      T::key("project", FIELD(project), project_name(), "Replaces the project in a path to vertex."),
      T::key("http2", FIELD(http2), boolean(), "Offer HTTP/2 to an https:// upstream, so that calls share connections."),
    T::key("ca_file", FIELD(extra_roots), certificates(), "PEM roots to trust beside the system's."),
    T::key("cert_file", FIELD(certificate_pem), certificates(), "A PEM certificate chain, for an upstream that wants a client certificate."),
    T::key("key_file", FIELD(key_pem), file_contents(), "That certificate's PEM private key."),
    T::section("auth", FIELD(auth), "A credential that refreshes, in place of the caller's.", auth_section()),
      T::key("auth.type", FIELD(auth.type), auth_type(), "Where it comes from."),
      T::key("auth.profile", FIELD(auth.profile), text_or_number(), "For aws: the profile to use, whatever the variables say."),
      T::key("auth.service", FIELD(auth.service), service_name(), "For aws: the service to sign for. By default the host's, or else bedrock."),
      T::key("auth.scope", FIELD(auth.scope), text(), "For azure: what the token is for."),
      T::key("auth.run", FIELD(auth.run), command_words(), "For command: the program and its arguments. No shell is involved."),
      T::key("auth.every", FIELD(auth.every), duration(), "For command: how often to run it."),
      T::key("auth.machine_identity", FIELD(auth.machine_identity), boolean(), "Ask the cloud's metadata service, if no other source is set."),
      T::key("request_headers", FIELD(request_headers), request_headers(), "Headers to set on the way out."),
  };
  return keys;
}

const std::vector<Key<Target>>& target_keys() {
  using T = Table<Target>;
  static const std::vector keys{
      T::key("name", FIELD(name), target_name(), "Stands for its URL in Backstop-Upstream, the log, the metrics and the status page."),
      T::key("vendor", FIELD(dialect), vendor(), "Who serves it. By default, the route's vendor."),
      T::key("model", FIELD(model), model_name(), "Replaces the caller's model, for generations alone."),
      T::key("models", FIELD(models), model_map(), "The only models that it serves, and its names for them. * matches any run of characters."),
      T::key("drop_betas", FIELD(drop_betas), text_list(), "Anthropic's beta flags to leave out, where * matches any run of characters."),
      T::key("drop_fields", FIELD(drop_fields), text_list(), "Top-level fields of a request to leave out."),
      T::section("pacing", FIELD(pacing.enabled), "In place of the route's.", optional(section_switch(), "as the route")),
      T::key("pacing.requests_per_minute", FIELD(pacing.requests_per_minute), or_off(integer(1, 2'000'000'000)), "This target's limit."),
      T::key("pacing.tokens_per_minute", FIELD(pacing.tokens_per_minute), or_off(integer(1, 2'000'000'000)), "The same for tokens."),
      T::key("max_in_flight", FIELD(max_in_flight), or_off(integer(1, 1'000'000)), "The most attempts at this target at once."),
  };
  return keys;
}

const std::vector<Key<Target>>& member_keys() {
  static const std::vector keys{
      Table<Target>::key("weight", FIELD(weight), number(0.001, 1'000'000), "Its share of the calls, against the other members'."),
  };
  return keys;
}

const std::vector<Key<Rule>>& rule_keys() {
  using T = Table<Rule>;
  static const std::vector keys{
    T::key("match.method", FIELD(methods), methods(), "A method, or a list of them. By default, any."),
    T::key("match.path", FIELD(path), path_pattern(), "The path after /NAME, where * matches any run of characters."),
      T::key("match.model", FIELD(models), model_patterns(), "The model that the caller names, or a list of them, with * as in a path."),
  };
  return keys;
}

const std::vector<Key<ErrorRule>>& error_rule_keys() {
  using T = Table<ErrorRule>;
  static const std::vector keys{
    T::key("status", FIELD(status), optional(error_status(), ""), "The error's status, or the one that it means."),
    T::key("code", FIELD(code), text_or_number(), "The error's code, type or status name."),
    T::key("contains", FIELD(contains), text_or_number(), "Words in the error's message, in any letter case."),
    T::key("then", FIELD(then), choice<ErrorRule::Then>({"retry", "fall_back", "stop"}), "What to do."),
  };
  return keys;
}
const std::vector<Key<Price>>& price_keys() {
  using T = Table<Price>;
  static const std::vector keys{
      T::key("input", FIELD(input), amount(), "For a million tokens of the prompt."),
      T::key("output", FIELD(output), amount(), "For a million of the response, reasoning included."),
      T::key("cached", FIELD(cached), optional(amount(), "as input"), "For a million that are read from the prompt cache."),
      T::key("cache_write", FIELD(cache_write), optional(amount(), "as input"), "For a million that are written to it."),
  };
  return keys;
}
// clang-format on

std::vector<EffectiveKey> effective_policy(const Rule& rule) {
  std::vector<EffectiveKey> effective;
  std::string section_off = ".";
  for (const auto& key : policy_keys()) {
    if (key.path.starts_with(section_off)) continue;
    const auto origin = rule.origins.find(key.path);
    effective.push_back({key.path, key.show(rule.policy), origin == rule.origins.end() ? nullptr : &origin->second});
    if (key.switches_section && lists_token("off,auto", effective.back().value))
      section_off = fmt::format("{}.", key.path);
  }
  return effective;
}

}  // namespace backstop
