#include "tests/simulation/world/pools.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "tests/simulation/world/dice.hpp"
#include "tests/support/virtual_loop.hpp"
#include "text/json_view.hpp"

namespace backstop::test {
namespace {

constexpr int pooled_prompts = 10'000;
constexpr int turns_of_each = 10;
constexpr double sum_of_limits = 1200;
constexpr double load_of_conversations = 0.7;

double share_of(long part, long whole) { return static_cast<double>(part) / static_cast<double>(std::max(1L, whole)); }

class PoolWorld {
 public:
  explicit PoolWorld(const PoolPlan& plan) : plan_(plan) {}

  PoolResult run(VirtualLoop& loop) {
    for (int caller = 0; caller < plan_.callers; ++caller) loop.spawn(work(caller % plan_.replicas));
    if (plan_.callers == 0) loop.spawn(start_conversations());
    loop.run_out();
    result_.turns_at_home = share_of(turns_at_home_, later_turns_);
    result_.attempts_at_lost = share_of(attempts_at_lost_, attempts_after_fate_);
    return result_;
  }

 private:
  struct Account {
    double limit;
    double level = limit;
    TimePoint updated = now();
  };

  Script answer(const Seen& seen) {
    const std::string body = seen.body();
    const auto number = [&](std::string_view key) {
      return static_cast<std::size_t>(JsonView(body)[key].integer().value_or(0));
    };
    const std::size_t member = plan_.retrier == Retrier::sdk ? next_in_turn_.at(number("replica"))++ % accounts_.size()
                                                             : seen.host.front() - 'a';
    if (plan_.fate != MembersFate::lives && now() > VirtualLoop::start + 1min) {
      ++attempts_after_fate_;
      attempts_at_lost_ += member == 0 ? 1 : 0;
      if (member == 0)
        return (plan_.fate == MembersFate::dies ? json(500) : json(429, R"({"error":{"code":"insufficient_quota"}})"))
            .after(50ms);
    }

    Account& account = accounts_.at(member);
    account.level = std::min(
        account.limit, account.level + account.limit * to_seconds(now() - std::exchange(account.updated, now())) / 60);
    const bool has_room = account.level >= 1;
    if (has_room) serve(member, number("topic"));
    return (has_room ? json(200).after(1s + dice::up_to(9s)) : json(429).after(50ms))
        .with("x-ratelimit-limit-requests", fmt::format("{:.0f}", account.limit))
        .with("x-ratelimit-remaining-requests", std::to_string(static_cast<int>(account.level)))
        .with("x-ratelimit-reset-requests", format_duration(scaled(1min, 1 - account.level / account.limit)));
  }

  void serve(std::size_t member, std::size_t topic) {
    --accounts_.at(member).level;
    result_.limits_used =
        static_cast<double>(++served_) / (sum_of_limits * (1 + to_seconds(now() - VirtualLoop::start) / 60));
    if (const auto before = std::exchange(served_by_.at(topic), member)) {
      ++later_turns_;
      turns_at_home_ += before == member ? 1 : 0;
    }
  }

  Task<> call(int replica, int topic, int turn) {
    std::string body =
        fmt::format(R"({{"model":"m","replica":{},"topic":{},"messages":[{{"role":"user","content":"{}"}},{}]}})",
                    replica, topic, topic, turn);
    const bool succeeded = co_await sdks_.call(replica, std::move(body));
    result_.failed += succeeded ? 0 : 1;
  }

  Task<> work(int replica) {
    while (next_topic_ < pooled_prompts) co_await call(replica, next_topic_++, 0);
  }

  Task<> start_conversations() {
    for (int topic = 0; topic < pooled_prompts / turns_of_each; ++topic) {
      co_await sleep_for(dice::next_arrival(load_of_conversations * sum_of_limits / 60 / turns_of_each));
      Loop::current().spawn(converse(topic));
    }
  }

  Task<> converse(int topic) {
    for (int turn = 0; turn < turns_of_each; ++turn) {
      co_await call(static_cast<int>(dice::below(plan_.replicas)), topic, turn);
      co_await sleep_for(dice::up_to(10s));
    }
  }

  /// A batch needs no weights, since it fills every member.
  std::string policy() const {
    const int step = plan_.callers == 0 ? 1 : 0;
    return fmt::format(
        "pool: [{{upstream: 'http://a'}}, {{upstream: 'http://b', weight: {}}}, {{upstream: 'http://c', weight: {}}}]",
        1 + step, 1 + 2 * step);
  }

  PoolPlan plan_;
  PoolResult result_;
  std::array<Account, 3> accounts_{{{200}, {400}, {600}}};
  std::vector<std::size_t> next_in_turn_ = std::vector<std::size_t>(plan_.replicas);
  std::vector<std::optional<std::size_t>> served_by_ = std::vector<std::optional<std::size_t>>(pooled_prompts);
  int next_topic_ = 0;
  long served_ = 0;
  long later_turns_ = 0;
  long turns_at_home_ = 0;
  long attempts_after_fate_ = 0;
  long attempts_at_lost_ = 0;
  SdkFleet sdks_{plan_.retrier, plan_.replicas, policy(), [this](const Seen& seen) { return answer(seen); }};
};

}  // namespace

PoolResult simulate_pool(const PoolPlan& plan, std::uint64_t seed) {
  VirtualLoop loop(seed);
  return PoolWorld(plan).run(loop);
}

}  // namespace backstop::test
