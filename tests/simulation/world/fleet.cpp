#include "tests/simulation/world/fleet.hpp"

#include <cmath>
#include <numeric>

#include "proxy/store/stores.hpp"
#include "tests/simulation/world/dice.hpp"
#include "tests/support/scripted_vendor.hpp"
#include "tests/support/sidecar.hpp"
#include "tests/support/virtual_loop.hpp"

namespace backstop::test {
namespace {

constexpr Duration refusal_time = 50ms;
constexpr Duration answer_time = 1s;
constexpr Duration redis_delay = 2ms;
constexpr Duration limit_window = 10s;
constexpr double limit_over_usual_load = 1.5;
constexpr double burst_over_usual_load = 2;  // the demand while a limit is the trouble
constexpr std::size_t seconds_recorded = 300;

Duration elapsed() { return now() - VirtualLoop::start; }
bool in_trouble() { return elapsed() >= FleetPlan::trouble_begins && elapsed() < FleetPlan::trouble_ends; }
std::size_t this_second() { return std::min<std::size_t>(elapsed() / 1s, seconds_recorded - 1); }

double sum_over_trouble(const std::vector<long>& by_second) {
  return std::accumulate(by_second.begin() + FleetPlan::trouble_begins / 1s,
                         by_second.begin() + FleetPlan::trouble_ends / 1s, 0.0);
}

class Fleet {
 public:
  explicit Fleet(const FleetPlan& plan) : plan_(plan) {
    vendor_.decide = [this](const Seen& /*seen*/) { return answer(); };
    const Settings settings = settings_of("routes: {openai: {upstream: 'http://vendor'}}\ndefaults: " + plan.defaults);
    for (int i = 0; i < plan.applications; ++i) {
      Sidecar& sidecar = sidecars_.emplace_back(settings, vendor_.transports(), *store_);
      if (plan.retrier != Retrier::backstop_shared) continue;
      sidecar.shared.cooldowns.announce_with(
          [this](std::uint64_t key, Duration hint) { Loop::current().spawn(publish(key, hint)); });
    }
  }

  FleetResult run(VirtualLoop& loop) {
    for (Sidecar& sidecar : sidecars_) loop.spawn(application(sidecar));
    loop.run_out();
    result_.trouble_requests_per_call = sum_over_trouble(requests_) / sum_over_trouble(begun_);
    for (const long requests : requests_) result_.load.push_back(static_cast<double>(requests) / usual_load());
    for (Duration at = FleetPlan::trouble_ends; at < FleetPlan::calls_end; at += 1s) {
      if (smooth_[at / 1s] * 100 < begun_[at / 1s] * 99) result_.recovery = at + 1s - FleetPlan::trouble_ends;
    }
    return result_;
  }

 private:
  double usual_load() const { return plan_.applications * plan_.calls_per_second; }

  Script answer() {
    ++requests_[this_second()];
    if (plan_.trouble == Trouble::outage && in_trouble()) return json(500).after(refusal_time);
    const double limit = usual_load() * limit_over_usual_load;
    const bool windowed = plan_.trouble == Trouble::window_limit;
    if (!windowed) tokens_ = std::min(limit, tokens_ + limit * to_seconds(elapsed() - last_request_));
    if (windowed && elapsed() / limit_window != last_request_ / limit_window)
      tokens_ = limit * to_seconds(limit_window);
    last_request_ = elapsed();
    if (tokens_ >= 1) {
      --tokens_;
      return json(200).after(answer_time);
    }
    ++result_.rate_limited;
    const long wait = windowed ? seconds_rounded_up(limit_window - elapsed() % limit_window) : 1;
    return json(429).after(refusal_time).with("Retry-After", std::to_string(wait));
  }

  Task<> publish(std::uint64_t key, Duration hint) {
    co_await sleep_for(redis_delay);
    for (Sidecar& sidecar : sidecars_) sidecar.shared.cooldowns.adopt(key, hint);
  }

  Task<> application(Sidecar& sidecar) {
    for (;;) {
      const double rate =
          plan_.calls_per_second * (plan_.trouble != Trouble::outage && in_trouble() ? burst_over_usual_load : 1);
      co_await sleep_for(scaled(1s, -std::log(1 - Loop::current().draw()) / rate));
      if (elapsed() >= FleetPlan::calls_end) co_return;
      Loop::current().spawn(call_like_an_sdk(sidecar));
    }
  }

  /// Two retries, after Retry-After, or else 0.5 s and 1 s less up to a quarter.
  Task<> call_like_an_sdk(Sidecar& sidecar) {
    const TimePoint began = now();
    const std::size_t second = this_second();
    ++result_.calls;
    ++begun_[second];
    for (int retry = 0; retry < 3; ++retry) {
      const Reply reply = co_await send(sidecar, retry);
      result_.successes += reply.status == 200 ? 1 : 0;
      smooth_[second] += reply.status == 200 && now() - began == answer_time ? 1 : 0;
      if (reply.status == 200 || reply["x-should-retry"] == "false") co_return;
      co_await sleep_for(parse_count(reply["retry-after"], 1s).value_or((500ms - dice::up_to(125ms)) * (1 << retry)));
    }
  }

  Task<Reply> send(Sidecar& sidecar, int retry) {
    if (plan_.retrier == Retrier::sdk) return send_direct();
    return sidecar.call(
        post("/openai/v1/chat/completions", R"({"model":"m"})",
             {{"x-stainless-retry-count", std::to_string(retry)}, {"x-stainless-read-timeout", "600"}}));
  }

  Task<Reply> send_direct() {
    const Script script = answer();
    co_await sleep_for(script.delay);
    Reply reply{script.status};
    for (const auto& [name, value] : script.headers) reply.headers.add(name, value);
    co_return reply;
  }

  FleetPlan plan_;
  FleetResult result_;
  std::vector<long> begun_ = std::vector<long>(seconds_recorded);
  std::vector<long> requests_ = begun_;
  std::vector<long> smooth_ = begun_;  // calls that succeeded at their first go, by the second that they began in
  double tokens_ = 0;
  Duration last_request_ = -limit_window;
  ScriptedVendor vendor_;
  std::unique_ptr<Store> store_ = memory_store(mib);
  std::deque<Sidecar> sidecars_;
};

}  // namespace

FleetResult simulate_fleet(const FleetPlan& plan, std::uint64_t seed) {
  VirtualLoop loop(seed);
  return Fleet(plan).run(loop);
}

}  // namespace backstop::test
