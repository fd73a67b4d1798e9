#include "tests/simulation/world/random_load.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tests/simulation/world/dice.hpp"
#include "tests/simulation/world/random_vendor.hpp"
#include "tests/simulation/world/sdk_fleet.hpp"
#include "tests/support/virtual_loop.hpp"
#include "text/json_view.hpp"

namespace backstop::test {
namespace {

constexpr double calls_for_a_fair_count = 3000;

struct RandomCase {
  int demand = static_cast<int>(dice::of_any_size(2, 65));  // calls under way
  bool has_workers = dice::chance(0.75);
  VendorTraits vendor = VendorTraits::draw(demand);
  Duration length = std::clamp<Duration>(
      std::max(scaled(1s, calls_for_a_fair_count / vendor.calls_per_second(demand)), 10 * vendor.window), 1min, 30min);
};

class RandomLoad {
 public:
  RandomLoad(const RandomCase& drawn, Retrier retrier)
      : case_(drawn), sdks_(retrier, 1, "", [this](const Seen& seen) {
          ++result_.requests;
          return vendor_.answer(static_cast<int>(JsonView(seen.body())["tokens"].integer().value_or(0)));
        }) {}

  Comparison::Side run(VirtualLoop& loop) {
    for (int worker = 0; case_.has_workers && worker < case_.demand; ++worker) loop.spawn(work());
    if (!case_.has_workers) loop.spawn(call_at_random());
    loop.run_out();
    return result_;
  }

 private:
  Task<> work() {
    while (now() < end_) {
      co_await sleep_for(dice::up_to(2ms));
      co_await call();
    }
  }

  Task<> call_at_random() {
    while (now() < end_) {
      Loop::current().spawn(call());
      co_await sleep_for(dice::next_arrival(case_.demand / to_seconds(case_.vendor.answer_time)));
    }
  }

  Task<> call() {
    const auto tokens = static_cast<std::size_t>(RandomVendor::usual_tokens * dice::of_any_size(0.15, 3.2));
    std::string body = fmt::format(R"({{"model":"m","seed":{},"tokens":{},"input":"{}"}})", ++calls_, tokens,
                                   std::string(4 * tokens - 40, 'x'));
    const bool succeeded = co_await sdks_.call(0, std::move(body));
    result_.lost += succeeded ? 0 : 1;
    if (succeeded && now() <= end_)
      result_.work += case_.vendor.counts_tokens ? static_cast<double>(tokens) / RandomVendor::usual_tokens : 1;
  }

  const RandomCase& case_;
  TimePoint end_ = now() + case_.length;
  RandomVendor vendor_{case_.vendor};
  Comparison::Side result_;
  long calls_ = 0;
  SdkFleet sdks_;
};

}  // namespace

Comparison compare_at_random(std::uint64_t seed) {
  Comparison comparison;
  for (const Retrier retrier : {Retrier::sdk, Retrier::backstop}) {
    VirtualLoop loop(seed);
    const RandomCase drawn;
    comparison.limit = drawn.vendor.kind_of_limit();
    comparison.description =
        fmt::format("{} {}; {}", drawn.demand, drawn.has_workers ? "workers" : "calls' worth at random",
                    drawn.vendor.description());
    (retrier == Retrier::sdk ? comparison.direct : comparison.proxied) = RandomLoad(drawn, retrier).run(loop);
  }
  return comparison;
}

}  // namespace backstop::test
