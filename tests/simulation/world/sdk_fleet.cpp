#include "tests/simulation/world/sdk_fleet.hpp"

#include <algorithm>
#include <numeric>

#include "proxy/store/stores.hpp"
#include "tests/simulation/world/dice.hpp"

namespace backstop::test {
namespace {

/// Retry-After up to a minute, or else 0.5 s and then 1 s, less up to a quarter.
Duration sdk_wait(const Reply& reply, int retry) {
  const auto hint = parse_count(reply["retry-after"], 1s);
  return hint && *hint <= 60s ? *hint : (500ms - dice::up_to(125ms)) * (1 << retry);
}

}  // namespace

SdkFleet::SdkFleet(Retrier retrier, int applications, const std::string& route,
                   std::function<Script(const Seen&)> vendor)
    : store_(memory_store(mib)) {
  vendor_.decide = std::move(vendor);
  const Settings settings = settings_of("routes: {openai: {upstream: 'http://vendor', " + route + "}}");
  for (int i = 0; i < applications && retrier != Retrier::sdk; ++i) {
    Sidecar& sidecar = sidecars_.emplace_back(settings, vendor_.transports(), *store_);
    if (retrier != Retrier::backstop_shared) continue;
    sidecar.shared.gates.announce_with(
        [this](std::uint64_t key, Duration hint) { Loop::current().spawn(publish(key, hint)); });
  }
}

Task<bool> SdkFleet::call(int application, std::string body) {
  for (int retry = 0;; ++retry) {
    Request request = post("/openai/v1/chat/completions", body,
                           {{"x-stainless-retry-count", std::to_string(retry)}, {"x-stainless-read-timeout", "600"}});
    auto sending =
        sidecars_.empty() ? send_direct(std::move(request)) : sidecars_.at(application).call(std::move(request));
    const Reply reply = co_await sending;
    if (reply.status == 200 || retry == 2 || reply["x-should-retry"] == "false") co_return reply.status == 200;
    const Duration wait = sdk_wait(reply, retry);
    co_await sleep_for(wait);
  }
}

Task<Reply> SdkFleet::send_direct(Request request) {
  const Script script = vendor_.decide({now(), "vendor", std::move(request)});
  co_await sleep_for(script.delay);
  Reply reply{script.status};
  for (const auto& [name, value] : script.headers) reply.headers.add(name, value);
  co_return reply;
}

Task<> SdkFleet::publish(std::uint64_t key, Duration hint) {
  constexpr Duration redis_delay = 2ms;
  co_await sleep_for(redis_delay);
  for (Sidecar& sidecar : sidecars_) sidecar.shared.gates.adopt_cooldown(key, hint);
}

Duration Delays::mean() const {
  return std::accumulate(all_.begin(), all_.end(), Duration{}) / std::max(1L, std::ssize(all_));
}

Duration Delays::quantile(double share) const {
  if (all_.empty()) return {};
  auto sorted = all_;
  std::ranges::sort(sorted);
  return sorted[static_cast<std::size_t>(share * static_cast<double>(sorted.size() - 1))];
}

}  // namespace backstop::test
