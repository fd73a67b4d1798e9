#include "proxy/async/signal.hpp"
#include "tests/support/virtual_loop.hpp"
#include "tests/unit/checks.hpp"

namespace backstop::test {
namespace {

Task<int> slow(Duration time, int& unwound) {
  const OnExit count([&] { ++unwound; });
  co_await sleep_for(time);
  co_return 7;
}

Task<> throws_later() {
  co_await sleep_for(1s);
  throw std::runtime_error("thrown");
}

TEST(Task, ADeadlineCancelsItAndItsTimer) {
  VirtualLoop loop;
  int unwound = 0;
  EXPECT_EQ(loop.run(within(now() + 1s, slow(1h, unwound))), std::nullopt);
  loop.run_out();
  EXPECT_EQ(unwound, 1);
  EXPECT_EQ(now() - VirtualLoop::start, 1s);
}

TEST(Task, ItsResultComesThroughInTime) {
  VirtualLoop loop;
  int unwound = 0;
  EXPECT_EQ(loop.run(within(now() + 2s, slow(1s, unwound))), 7);
}

TEST(Task, AnExceptionReachesWhoeverAwaitsIt) {
  VirtualLoop loop;
  EXPECT_EQ(complaint_of([&] { loop.run(throws_later()); }), "thrown");
}

TEST(Promise, AValueSetEarlyIsNotLost) {
  VirtualLoop loop;
  const Promise<int> promise;
  promise.set(3);
  loop.pass(1s);
  EXPECT_EQ(loop.run(promise.result()), 3);
}

}  // namespace
}  // namespace backstop::test
