#include "tests/simulation/world/faults.hpp"

#include <fmt/core.h>

#include "tests/simulation/world/faulty_vendor.hpp"
#include "tests/simulation/world/flaky_store.hpp"
#include "tests/support/virtual_loop.hpp"

namespace backstop::test {
namespace {

using namespace dice;

constexpr Duration busy_time = 20s;

struct DrawnPolicy {
  int max_attempts = one_of({1, 2, 3, 5});
  Duration total = one_of<Duration>({4s, 20s, 5min});
  Settings settings = settings_of(text());

  std::string text() const {
    std::string yaml =
        fmt::format("limits: {{stored_response: {}}}\ndefaults:\n", one_of({"10", "300", "1MiB", "1MiB"}));
    yaml += fmt::format("  timeouts: {{total: {}, ", format_duration(total));
    yaml += fmt::format("attempt: {}, ", one_of({"3s", "30s"}));
    yaml += fmt::format("idle: {}, ", one_of({"2s", "30s"}));
    yaml += fmt::format("first_token: {}}}\n", one_of({"off", "2s"}));
    yaml += fmt::format("  retry: {{max_attempts: {}, ", max_attempts);
    yaml += fmt::format("backoff: {{jitter: {}}}, ", one_of({"full", "equal", "decorrelated", "none"}));
    yaml += fmt::format("budget: {}}}\n", one_of({"on", "off", "{min_per_second: 0.2}"}));
    yaml += fmt::format("  cooldown: {}\n", one_of({"on", "off"}));
    yaml += fmt::format("  breaker: {}\n", one_of({"off", "{min_calls: 3, failure_ratio: 0.5, open_for: 3s}"}));
    yaml += fmt::format("  hedge: {}\n", one_of({"off", "off", "{after: 500ms}"}));
    yaml += fmt::format("  max_in_flight: {}\nroutes:\n", one_of({"off", "off", "2"}));
    for (const auto* route : {"openai", "anthropic", "gemini"}) {
      yaml += fmt::format("  {}: {{upstream: 'http://primary', fallbacks: [{}]}}\n", route,
                          one_of({"", "{upstream: 'http://fallback'}"}));
    }
    return yaml;
  }
};

/// One thing that an application wants done.
struct Job {
  Request request;
  Sent sent;
  std::optional<Duration> sdk_timeout;
};

Job draw_job(std::size_t number) {
  const bool keyed = chance(0.5);
  const bool acts = chance(0.4);
  const bool streams = chance(0.5);
  // Keys are few, so that duplicates meet, and each is used under both credentials.
  const std::string name = keyed ? fmt::format("key-{}-{}-{}", below(2), acts, streams) : fmt::format("job-{}", number);
  const std::string credential = one_of({"alice", "bob"});
  const std::string_view path = !streams ? (acts ? "/openai/v1/batches" : "/openai/v1/chat/completions")
                                : keyed || acts
                                    ? "/openai/v1/chat/completions"
                                    : one_of({"/anthropic/v1/messages", "/gemini/models/m:streamGenerateContent"});
  const std::string body = fmt::format(R"({{"model":"m","user":"{}","stream":{},"tools":[{{"type":"{}"}}]}})", name,
                                       streams, acts ? "mcp" : "function");
  Job job{post(std::string(path), body, {{"Authorization", credential}, {"x-made-for", credential}}),
          {credential, acts ? credential + name : ""}};
  if (keyed) job.request.headers.add("Idempotency-Key", name);
  if (chance(0.4)) job.sdk_timeout = one_of<Duration>({1s, 3s});
  return job;
}

class World {
 public:
  Referee run(VirtualLoop& loop) {
    vendor_.decide = [this, rate = one_of({0.1, 0.4, 0.9})](const Seen& seen) {
      return faulty_answer(seen, rate, referee_);
    };
    for (std::size_t number = 4 + below(16); number > 0; --number) loop.spawn(act_like_an_sdk(draw_job(number)));
    if (chance(0.3)) loop.spawn(reload());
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
  /// Resends after its own timeout, and after an error unless it is told not to.
  Task<> act_like_an_sdk(Job job) {
    co_await sleep_for(up_to(busy_time));
    Sidecar& sidecar = sidecars_.at(below(sidecars_.size()));
    Headers& headers = job.request.headers;
    if (job.sdk_timeout) headers.set("x-stainless-read-timeout", std::to_string(*job.sdk_timeout / 1s));
    const TimePoint loses_interest = chance(0.15) ? now() + up_to(5s) : never;

    for (int retry = 0; retry < 3 && now() < loses_interest; ++retry) {
      job.sent.allowance = std::max(1, policy_.max_attempts - retry);
      job.sent.deadline = policy_.total;
      const std::string id = referee_.client_sends(job.sent);
      headers.set(Referee::request_header, id);
      headers.set("x-stainless-retry-count", std::to_string(retry));
      const TimePoint leave_at = std::min(loses_interest, job.sdk_timeout ? now() + *job.sdk_timeout : never);
      const Patience patience{leave_at};
      const Reply reply = co_await sidecar.call(job.request, patience);
      referee_.client_got(id, reply);
      const bool retried_status =
          reply.status == 0 || reply.status == 408 || reply.status == 409 || reply.status >= 429;
      if (!retried_status || reply["x-should-retry"] == "false") break;
      co_await sleep_for(up_to(1s));
    }
  }

  Task<> reload() {
    co_await sleep_for(up_to(busy_time));
    policy_ = {};
    for (Sidecar& sidecar : sidecars_) sidecar.reload(policy_.settings);
  }

  void check_for_leaks(const VirtualLoop& loop) {
    referee_.require(!loop.has_tasks(), "nothing leaks", "a task");
    referee_.require(vendor_.open_exchanges == 0, "nothing leaks", "an upstream connection");
    for (Sidecar& sidecar : sidecars_) {
      referee_.require(sidecar.calls_under_way == 0 && sidecar.shared.kept_calls.empty(), "nothing leaks", "a call");
      for (const Route& route : policy_.settings.routes) {
        referee_.require(in_flight_load(route, sidecar.shared).running == 0, "nothing leaks", "a place in flight");
      }
    }
  }

  Referee referee_;
  ScriptedVendor vendor_;
  FlakyStore store_{one_of({0.0, 0.0, 0.2})};
  DrawnPolicy policy_;
  std::array<Sidecar, 2> sidecars_{
      {{policy_.settings, vendor_.transports(), store_}, {policy_.settings, vendor_.transports(), store_}}};
};

}  // namespace

Referee simulate_faults(std::uint64_t seed) {
  VirtualLoop loop(seed);
  return World().run(loop);
}

}  // namespace backstop::test
