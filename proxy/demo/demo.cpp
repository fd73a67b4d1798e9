#include "proxy/demo/demo.hpp"

#include <fmt/format.h>

#include <set>

#include "proxy/demo/client.hpp"
#include "proxy/demo/vendor.hpp"
#include "proxy/net/event_loop.hpp"
#include "proxy/server/server.hpp"
#include "proxy/settings/addresses.hpp"
#include "proxy/upstream/http_transport.hpp"

namespace backstop {
namespace {

using namespace demo;

// The defaults, but for shorter waits, so that nobody has to sit through them.
constexpr std::string_view policy = R"(
listen: 127.0.0.1:0
admin: off
store: memory
log: {{level: error}}
defaults:
  timeouts: {{attempt: 1500ms}}
  retry: {{backoff: {{base: 100ms}}}}
routes:
  openai: {{upstream: "http://{}"}}
)";

struct Scenario {
  std::string_view title;
  Behaviour behaviour;
  Habits habits;
  Duration patience = 2500ms;  // of ours, with a client that would wait for ever
  std::string_view path = "/v1/chat/completions";
  int copies = 1;
  bool is_batch = false;  // the copies are different prompts, and not duplicates
};

constexpr Habits google{"google-genai: no retries, no timeout"};
constexpr Habits node{"Node openai: 2 retries, any Retry-After", 2};
constexpr Habits python{"Python openai: 2 retries", 2};

constexpr std::array scenarios{
    Scenario{"A rate limit: 429, retry after 1s", rate_limited, google},
    Scenario{"An overload: 529 three times", overloaded, python},
    Scenario{"A day-long Retry-After", asks_for_a_day, node, 2s},
    Scenario{"A hung call", hangs_once, google, 2s},
    Scenario{"Twenty duplicates with one Idempotency-Key", creates_a_batch, python, 2s, "/v1/batches", 20},
    Scenario{"A stream that stops halfway", cuts_its_stream, python},
    Scenario{"A 1.4s generation, and timeout=1", thinks_slowly, {python.sdk, 2, 1s}, 6s},
    Scenario{"Sixty prompts at once, where 20 a second are allowed", allows_twenty_a_second, python, 20s,
             "/v1/chat/completions", 60, true},
};

Request request_for(const Scenario& scenario, const std::string& api_key, int copy) {
  const std::string body = fmt::format(R"({{"model":"demo","seed":{}}})", scenario.is_batch ? copy : 0);
  Request request{"POST", std::string(scenario.path), {}, Payload::of(body)};
  request.headers.add("Authorization", "Bearer " + api_key);
  if (scenario.copies > 1 && !scenario.is_batch) request.headers.add("Idempotency-Key", "order-1");
  return request;
}

/// One side of a row: what the application saw, and what the vendor counted.
Task<std::array<std::string, 2>> measure(const Scenario& scenario, Transport& transport, Vendor& vendor,
                                         std::string api_key) {
  const Run& run = vendor.expect(api_key, scenario.behaviour);
  const TimePoint start = now();
  std::vector<Task<std::optional<Result>>> calls;
  for (int copy = 0; copy < scenario.copies; ++copy) {
    calls
        .emplace_back(within(start + scenario.patience,
                             call_like(scenario.habits, transport, request_for(scenario, api_key, copy))))
        .start();
  }
  std::string summary;
  std::set<std::string> created;
  int failures = 0;
  for (auto& call : calls) {
    const auto result = co_await call;
    summary = result ? result->summary : "still waiting, so we stop it";
    failures += summary == "answered" ? 0 : 1;
    if (result && !result->id.empty()) created.insert(result->id);
  }
  if (scenario.is_batch)
    summary = failures == 0 ? fmt::format("all {} answered", scenario.copies)
                            : fmt::format("{} of {} fail", failures, scenario.copies);
  if (!created.empty()) summary = fmt::format("{} batch{} created", created.size(), created.size() == 1 ? "" : "es");
  co_return std::array{summary, fmt::format("{} request{}, {:.1f}s", run.requests, run.requests == 1 ? "" : "s",
                                            to_seconds(now() - start))};
}

std::shared_ptr<Transport> transport_to(const std::string& url) {
  Upstream upstream;
  parse_upstream_url(url, upstream);
  return http_transports(std::nullopt)(upstream);
}

Task<> show(Vendor& vendor, ListeningSocket listening, std::string proxy_url) {
  const auto direct = transport_to("http://" + to_string(listening.endpoint));
  const auto proxied = transport_to(proxy_url);
  Loop::current().spawn(vendor.serve(std::move(listening.descriptor)));

  static constexpr std::string_view row = "    {:<36} {}\n";
  fmt::print(
      "The real proxy, a built-in vendor that misbehaves, and a client with each SDK's habits.\n"
      "Requests are counted at the vendor. Nothing leaves this machine.\n\n");
  fmt::print(row, "DIRECT", "THROUGH BACKSTOP");
  int number = 0;
  for (const Scenario& scenario : scenarios) {
    fmt::print("\n{}. {} ({})\n", ++number, scenario.title, scenario.habits.sdk);
    std::fflush(stdout);  // NOLINT(cert-err33-c)
    auto without = measure(scenario, *direct, vendor, fmt::format("direct-{}", number));
    without.start();
    const auto right = co_await measure(scenario, *proxied, vendor, fmt::format("proxied-{}", number));
    const auto left = co_await without;
    for (std::size_t line = 0; line < left.size(); ++line) fmt::print(row, left.at(line), right.at(line));
  }
  fmt::print("\nNow with your own program:  backstop run -- python app.py\n");
}

}  // namespace

int run_demo() {
  ListeningSocket listening = listen_on({"127.0.0.1", 0});
  const auto load = [text = fmt::format(policy, to_string(listening.endpoint))](const Context& /*unused*/) {
    return load_settings(text, "the demo's policy");
  };
  const Server proxy(load({}), load);
  Vendor vendor;
  EventLoop loop;
  loop.run(show(vendor, std::move(listening), proxy.base_url() + "/openai"));
  return 0;
}

}  // namespace backstop
