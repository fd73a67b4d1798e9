#include "tests/simulation/world/batch.hpp"

#include <fmt/format.h>

#include <numbers>

#include "tests/simulation/world/dice.hpp"
#include "tests/support/virtual_loop.hpp"
#include "text/json_view.hpp"

namespace backstop::test {
namespace {

constexpr Duration start_time = 1s;

struct Prompt {
  int tokens = 0;  // with those of its answer, which are a tenth
  Duration answer_time{};
  std::size_t bytes = 0;
};

Prompt draw_prompt() {
  Loop& loop = Loop::current();
  const double radius = std::sqrt(-2 * std::log(1 - loop.draw()));
  const double normal = radius * std::cos(2 * std::numbers::pi * loop.draw());
  const double tokens = std::clamp(1000 * std::exp(1.2 * normal), 200.0, 40'000.0);
  const double bytes_per_token = 2.5 + 1.5 * loop.draw();  // so that no guess from the size is right
  return {static_cast<int>(tokens), 1s + dice::up_to(19s), static_cast<std::size_t>(tokens * bytes_per_token)};
}

std::string policy_for(const BatchPlan& plan) {
  if (plan.told != Told::by_policy) return "";
  if (plan.limited == Limited::tokens)
    return fmt::format("pacing: {{tokens_per_minute: {}}}", BatchPlan::tokens_per_minute);
  return fmt::format("pacing: {{requests_per_minute: {}}}", BatchPlan::requests_per_minute);
}

class Batch {
 public:
  explicit Batch(const BatchPlan& plan) : plan_(plan) {
    std::generate_n(std::back_inserter(prompts_), plan.prompts, draw_prompt);
  }

  BatchResult run(VirtualLoop& loop) {
    // Each sidecar's callers start together, and the sidecars within a second of each other.
    std::vector<Duration> starts;
    std::generate_n(std::back_inserter(starts), plan_.sidecars, [] { return dice::up_to(start_time); });
    for (int caller = 0; caller < plan_.callers; ++caller)
      loop.spawn(work(caller % plan_.sidecars, starts[caller % plan_.sidecars]));
    if (plan_.callers == 0) loop.spawn(call_at_random());
    loop.run_out();
    return result_;
  }

 private:
  double cost_of(const Prompt& prompt) const { return plan_.limited == Limited::tokens ? prompt.tokens : 1; }
  Duration time_to_refill(double amount) const { return scaled(1min, amount / limit_); }

  Script answer(const Seen& seen) {
    const Prompt& prompt = prompts_.at(JsonView(seen.body())["seed"].integer().value_or(-1));
    level_ = std::min(limit_, level_ + limit_ * to_seconds(now() - updated_) / 60);
    updated_ = now();

    Script script = level_ >= cost_of(prompt) ? accept(prompt) : refuse(prompt);
    if (plan_.told != Told::headers) return script;
    const std::string_view kind = plan_.limited == Limited::tokens ? "tokens" : "requests";
    return std::move(script)
        .with(fmt::format("x-ratelimit-limit-{}", kind), fmt::format("{:.0f}", limit_))
        .with(fmt::format("x-ratelimit-remaining-{}", kind), fmt::format("{:.0f}", std::floor(level_)))
        .with(fmt::format("x-ratelimit-reset-{}", kind), format_duration(time_to_refill(limit_ - level_)));
  }

  Script accept(const Prompt& prompt) {
    level_ -= cost_of(prompt);
    used_ += cost_of(prompt);
    result_.limit_used = used_ / (limit_ * (1 + to_seconds(now() - VirtualLoop::start) / 60));
    const int output = prompt.tokens / 10;
    return json(200, fmt::format(R"({{"usage":{{"prompt_tokens":{},"completion_tokens":{}}}}})", prompt.tokens - output,
                                 output))
        .after(prompt.answer_time);
  }

  Script refuse(const Prompt& prompt) {
    ++result_.rate_limited;
    if (now() <= VirtualLoop::start + start_time) ++result_.rate_limited_at_start;
    Script script = json(429).after(50ms);
    if (plan_.told != Told::hint) return script;
    return std::move(script).with("Retry-After",
                                  std::to_string(seconds_rounded_up(time_to_refill(cost_of(prompt) - level_))));
  }

  Task<> work(int sidecar, Duration start) {
    co_await sleep_for(start);
    while (next_ < prompts_.size()) co_await call(sidecar, next_++);
  }

  Task<> call_at_random() {
    double total = 0;
    for (const Prompt& prompt : prompts_) total += cost_of(prompt);
    for (const double per_second = 0.9 * limit_ / 60 / (total / plan_.prompts); next_ < prompts_.size(); ++next_) {
      co_await sleep_for(dice::next_arrival(per_second));
      Loop::current().spawn(call(static_cast<int>(dice::below(plan_.sidecars)), next_));
    }
  }

  Task<> call(int sidecar, std::size_t number) {
    const Prompt& prompt = prompts_[number];
    const TimePoint began = now();
    std::string body = fmt::format(R"({{"model":"m","seed":{},"input":"{}"}})", number, std::string(prompt.bytes, 'x'));
    const bool succeeded = co_await sdks_.call(sidecar, std::move(body));
    if (succeeded) result_.delays.add(now() - began - prompt.answer_time);
    result_.failed += succeeded ? 0 : 1;
    result_.took = now() - VirtualLoop::start;
  }

  BatchPlan plan_;
  BatchResult result_;
  std::vector<Prompt> prompts_;
  std::size_t next_ = 0;
  double limit_ = plan_.limited == Limited::tokens ? BatchPlan::tokens_per_minute : BatchPlan::requests_per_minute;
  double level_ = limit_;
  double used_ = 0;
  TimePoint updated_ = now();
  SdkFleet sdks_{plan_.retrier, plan_.sidecars, policy_for(plan_), [this](const Seen& seen) { return answer(seen); }};
};

}  // namespace

BatchResult simulate_batch(const BatchPlan& plan, std::uint64_t seed) {
  VirtualLoop loop(seed);
  return Batch(plan).run(loop);
}

}  // namespace backstop::test
