#include "proxy/async/loop.hpp"
#include "tests/support/virtual_loop.hpp"
#include "tests/unit/checks.hpp"

namespace backstop::test {
namespace {

class Timers : public testing::Test {
 protected:
  Task<> set(Duration after, int name = 0) {
    Task<> task = ring(after, name);
    task.start();
    return task;
  }

  VirtualLoop loop;
  std::vector<int> rung;
  std::vector<Duration> times;

 private:
  Task<> ring(Duration after, int name) {
    co_await sleep_for(after);
    rung.push_back(name);
    times.push_back(now() - VirtualLoop::start);
  }
};

TEST_F(Timers, FireInOrderAndTiesAsTheyWereSet) {
  const std::array tasks{set(3s, 0), set(1s, 1), set(3s, 2), set(2s, 3), set(3s, 4)};
  loop.run_out();
  EXPECT_THAT(rung, ElementsAre(1, 3, 0, 2, 4));
  EXPECT_THAT(times, ElementsAre(1s, 2s, 3s, 3s, 3s));
}

TEST_F(Timers, OneThatWasCancelledLongAgoDelaysNoOther) {
  std::ignore = set(1s);
  loop.freeze(5s);
  const auto task = set(3ms);
  loop.run_out();
  EXPECT_THAT(times, ElementsAre(5003ms));
}

TEST_F(Timers, AfterAPauseNoDeadlinePassesUntilWhatCameHasBeenRead) {
  const TimePoint deadline = now() + 1s;
  const auto task = set(1s);
  loop.freeze(5s);
  loop.step();
  EXPECT_FALSE(loop.has_passed(deadline));
  loop.run_out();
  EXPECT_TRUE(loop.has_passed(deadline));
  EXPECT_THAT(times, ElementsAre(5100ms));
}

TEST_F(Timers, APauseIsNoticedThoughTheLastOneEndedWithNoTimerLeft) {
  for (int pause = 0; pause < 2; ++pause) {
    const auto task = set(1s);
    loop.freeze(5s);
    loop.step();
  }
  EXPECT_THAT(rung, IsEmpty());
}

TEST_F(Timers, ALoopThatIsAlwaysLateStillFiresThem) {
  const auto task = set(1s);
  for (int turn = 0; turn < 2; ++turn) {
    loop.freeze(5s);
    loop.step();
  }
  EXPECT_THAT(times, ElementsAre(10s));
}

TEST_F(Timers, OneThatIsSetForThePastIsNoPause) {
  const std::array tasks{set(-1s), set(3ms)};
  loop.run_out();
  EXPECT_THAT(times, ElementsAre(0s, 3ms));
}

TEST_F(Timers, ALittleLatenessIsNoPause) {
  const auto task = set(1s);
  loop.freeze(1049ms);
  loop.run_out();
  EXPECT_THAT(times, ElementsAre(1049ms));
}

}  // namespace
}  // namespace backstop::test
