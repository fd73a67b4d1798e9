#include "tests/simulation/world/faults.hpp"

#include <fmt/format.h>

#include "tests/simulation/world/applications.hpp"
#include "tests/simulation/world/faulty_vendor.hpp"
#include "tests/simulation/world/flaky_store.hpp"
#include "tests/support/virtual_loop.hpp"

namespace backstop::test {
namespace {

using namespace dice;

constexpr Duration busy_time = 20s;

/// A policy with every feature on or off by chance.
struct DrawnPolicy {
  std::string idempotency;  // the same across reloads, since changing it changes what a key means
  Terms terms{one_of({1, 2, 3, 5}), one_of<Duration>({4s, 20s, 5min})};
  Settings settings = settings_of(text());

  std::string text() const {
    std::string yaml =
        fmt::format("limits: {{stored_response: {}}}\ndefaults:\n", one_of({"10", "300", "1MiB", "1MiB"}));
    const auto set = [&](std::string_view key, std::initializer_list<std::string_view> values) {
      yaml += fmt::format("  {}: {}\n", key, one_of(values));
    };
    yaml += fmt::format("  idempotency: {}\n  timeouts:\n    total: {}\n", idempotency, format_duration(terms.total));
    set("  attempt", {"3s", "30s"});
    set("  idle", {"2s", "30s"});
    set("  first_token", {"off", "2s"});
    set("  rejoin", {"10s", "10s", "off"});
    yaml += fmt::format("  retry:\n    max_attempts: {}\n", terms.max_attempts);
    set("  backoff", {"{jitter: full}", "{jitter: equal}", "{jitter: decorrelated}", "{jitter: none}"});
    set("  budget", {"on", "off", "{min_per_second: 0.2}"});
    set("  final_status", {"off", "off", "424"});
    set("failover", {"{after: 1}", "{after: 2, when: [quota, auth]}"});
    set("streams", {"{delivery: live}", "{delivery: live}", "{delivery: whole}"});
    set("cooldown", {"on", "off"});
    set("patience", {"3m", "3m", "2s", "0s"});
    set("pacing", {"on", "off", "{requests_per_minute: 2}", "{tokens_per_minute: 60}"});
    set("faults", {"off", "off", "off", "{rate: 0.3}"});
    set("priority", {"normal", "high"});
    set("breaker", {"off", "auto", "auto", "{min_calls: 3, failure_ratio: 0.5, open_for: 3s}"});
    set("hedge", {"off", "off", "{after: 500ms}"});
    set("max_in_flight", {"off", "off", "2"});
    set("pause_turn", {"off", "{max_continuations: 2}"});
    set("error_format", {"vendor", "vendor", "tool_result"});
    yaml += "routes:\n";
    for (const auto* route : {"openai", "anthropic", "gemini"}) {
      const auto* pool =
          one_of({"", "",
                  "pool: [{auth: caller, request_headers: {x-member: a}}, "
                  "{upstream: 'http://second', request_headers: {x-member: b}, weight: 2, max_in_flight: 1}, "
                  "{upstream: 'http://third', request_headers: {x-member: c}, pacing: {requests_per_minute: 3}}],"});
      yaml += fmt::format("  {}: {{upstream: 'http://primary', {} fallbacks: [{}]}}\n", route, pool,
                          one_of({"", "{upstream: 'http://fallback'}", "{upstream: 'http://fallback', model: small}"}));
    }
    return yaml;
  }
};

std::string draw_idempotency(bool honors_keys) {
  const bool require_key = chance(0.1);
  return fmt::format("{{upstream_honors_keys: {}, require_key: {}, on_mismatch: {}}}", honors_keys, require_key,
                     one_of({"reject", "separate"}));
}

class World {
 public:
  Referee run(VirtualLoop& loop) {
    vendor_.decide = [this, rate = one_of({0.1, 0.4, 0.9})](const Seen& seen) {
      return faulty_answer(seen, rate, referee_);
    };
    referee_.terms = policy_.terms;
    for (std::size_t number = 4 + below(16); number > 0; --number) loop.spawn(application(draw_job(number)));
    if (chance(0.3)) loop.spawn(reload());
    if (chance(0.1)) loop.spawn(shut_down());
    try {
      loop.run_out();
    } catch (const std::exception& error) {
      referee_.require(false, "nothing throws", error.what());
    }
    check_for_leaks(loop);
    loop.cancel_tasks();
    return referee_;
  }

 private:
  Task<> application(Job job) {
    co_await sleep_for(up_to(busy_time));
    if (job.intent.keyed && honors_keys_) job.intent.upstream_deduplicates = true;
    co_await pursue(std::move(job), sidecars_.at(below(sidecars_.size())), referee_);
  }

  Task<> shut_down() {
    co_await sleep_for(up_to(busy_time));
    sidecars_.front().cut_off();
  }

  Task<> reload() {
    co_await sleep_for(up_to(busy_time));
    policy_ = {policy_.idempotency};
    referee_.terms = policy_.terms;
    for (Sidecar& sidecar : sidecars_) sidecar.reload(policy_.settings);
  }

  void check_for_leaks(const VirtualLoop& loop) {
    referee_.require(!loop.has_tasks(), "nothing leaks", "a task");
    referee_.require(vendor_.open_exchanges == 0, "nothing leaks", "an upstream connection");
    for (Sidecar& sidecar : sidecars_) {
      referee_.require(sidecar.calls_under_way == 0, "nothing leaks", "a call");
      const GateTable::Totals gates = sidecar.shared.gates.totals();
      referee_.require(gates.parked + gates.paced == 0, "nothing leaks", "a place at a gate");
      for (const Route& route : policy_.settings.routes) {
        referee_.require(in_flight_load(route, sidecar.shared).running == 0, "nothing leaks", "a place in flight");
      }
    }
  }

  Referee referee_;
  ScriptedVendor vendor_;
  FlakyStore store_{one_of({0.0, 0.0, 0.2})};
  bool honors_keys_ = chance(0.2);
  DrawnPolicy policy_{draw_idempotency(honors_keys_)};
  std::array<Sidecar, 2> sidecars_{
      {{policy_.settings, vendor_.transports(), store_}, {policy_.settings, vendor_.transports(), store_}}};
};

}  // namespace

Referee simulate_faults(std::uint64_t seed) {
  VirtualLoop loop(seed);
  return World().run(loop);
}

}  // namespace backstop::test
