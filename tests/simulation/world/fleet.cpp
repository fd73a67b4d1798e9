#include "tests/simulation/world/fleet.hpp"

#include <fmt/format.h>

#include <numeric>

#include "tests/simulation/world/dice.hpp"
#include "tests/support/virtual_loop.hpp"

namespace backstop::test {
namespace {

constexpr Duration refusal_time = 50ms;
constexpr Duration answer_time = 1s;
constexpr Duration limit_window = 10s;
constexpr double limit_over_usual_load = 1.5;
constexpr double burst_over_usual_load = 2;  // the demand while a limit is the trouble
constexpr std::size_t seconds_recorded = 400;

Duration elapsed() { return now() - VirtualLoop::start; }
bool in_trouble() { return elapsed() >= FleetPlan::trouble_begins && elapsed() < FleetPlan::trouble_ends; }
std::size_t this_second() { return std::min<std::size_t>(elapsed() / 1s, seconds_recorded - 1); }

double sum_over_trouble(const std::vector<long>& by_second) {
  return std::accumulate(by_second.begin() + FleetPlan::trouble_begins / 1s,
                         by_second.begin() + FleetPlan::trouble_ends / 1s, 0.0);
}

/// The status that the trouble gives a request, or 200.
int troubled_status(Trouble trouble, const Seen& seen) {
  if (trouble == Trouble::bad_request) return contains(seen.body(), "bad") ? 500 : 200;
  if (!in_trouble()) return 200;
  if (trouble == Trouble::outage || (trouble == Trouble::some_500s && dice::chance(0.1))) return 500;
  if (trouble == Trouble::overload || (trouble == Trouble::many_529s && dice::chance(0.55))) return 529;
  return trouble == Trouble::some_429s && dice::chance(0.1) ? 429 : 200;
}

class Fleet {
 public:
  explicit Fleet(const FleetPlan& plan) : plan_(plan) {}

  FleetResult run(VirtualLoop& loop) {
    for (int i = 0; i < plan_.applications; ++i) {
      if (!plan_.closed_loop) loop.spawn(call_at_random(i));
      for (int worker = 0; plan_.closed_loop && worker < plan_.calls_per_second; ++worker) loop.spawn(work(i));
      if (plan_.trouble == Trouble::bad_request) loop.spawn(send_bad_request(i));
    }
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

  Script answer(const Seen& seen) {
    ++requests_[this_second()];
    const int status = troubled_status(plan_.trouble, seen);
    if (status >= 500) return json(status).after(refusal_time);
    if (status == 200 && is_within_limit()) return json(200).after(answer_time);

    ++result_.rate_limited;
    const long wait =
        plan_.trouble == Trouble::window_limit ? seconds_rounded_up(limit_window - elapsed() % limit_window) : 1;
    return json(429).after(refusal_time).with("Retry-After", std::to_string(wait));
  }

  bool is_within_limit() {
    const double limit = usual_load() * limit_over_usual_load;
    const bool windowed = plan_.trouble == Trouble::window_limit;
    if (!windowed) allowance_ = std::min(limit, allowance_ + limit * to_seconds(elapsed() - last_request_));
    if (windowed && elapsed() / limit_window != last_request_ / limit_window)
      allowance_ = limit * to_seconds(limit_window);
    last_request_ = elapsed();
    if (allowance_ < 1) return false;
    --allowance_;
    return true;
  }

  Task<> call_at_random(int application) {
    const bool bursts = plan_.trouble == Trouble::window_limit || plan_.trouble == Trouble::bucket_limit;
    for (;;) {
      const double rate = plan_.calls_per_second * (bursts && in_trouble() ? burst_over_usual_load : 1);
      co_await sleep_for(dice::next_arrival(rate));
      if (elapsed() >= FleetPlan::calls_end) co_return;
      Loop::current().spawn(call(application));
    }
  }

  Task<> work(int application) {
    co_await sleep_for(dice::up_to(answer_time));
    while (elapsed() < FleetPlan::calls_end) co_await call(application);
  }

  Task<> send_bad_request(int application) {
    co_await sleep_for(FleetPlan::trouble_begins + dice::up_to(FleetPlan::trouble_ends - FleetPlan::trouble_begins));
    co_await sdks_.call(application, R"({"model":"m","user":"bad"})");
  }

  Task<> call(int application) {
    const TimePoint began = now();
    const std::size_t second = this_second();
    const bool counts = in_trouble();
    ++begun_[second];
    const bool succeeded = co_await sdks_.call(application, fmt::format(R"({{"model":"m","seed":{}}})", ++calls_made_));

    const Duration delay = now() - began - answer_time;
    smooth_[second] += succeeded && delay == 0s ? 1 : 0;
    if (!counts) co_return;
    ++result_.calls;
    result_.successes += succeeded ? 1 : 0;
    if (succeeded) result_.delays.add(delay);
  }

  FleetPlan plan_;
  FleetResult result_;
  long calls_made_ = 0;
  std::vector<long> begun_ = std::vector<long>(seconds_recorded);
  std::vector<long> requests_ = begun_;
  std::vector<long> smooth_ = begun_;  // calls that succeeded at their first go, by the second that they began in
  double allowance_ = 0;
  Duration last_request_ = -limit_window;
  SdkFleet sdks_{plan_.retrier, plan_.applications, "", [this](const Seen& seen) { return answer(seen); }};
};

}  // namespace

FleetResult simulate_fleet(const FleetPlan& plan, std::uint64_t seed) {
  VirtualLoop loop(seed);
  return Fleet(plan).run(loop);
}

}  // namespace backstop::test
