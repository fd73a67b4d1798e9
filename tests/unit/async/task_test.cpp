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

using Large = std::array<int, 100>;

Task<Large> large(bool throws) {
  if (throws) co_await throws_later();
  co_return Large{7};
}

Task<Large> passing_on(Task<Large> inner, const Large*& place) {
  auto box = co_await inner.boxed();
  place = box.get();
  co_return std::move(box);
}

TEST(Task, ALargeResultIsPassedOnWithoutBeingMoved) {
  VirtualLoop loop;
  const Large* inner = nullptr;
  const Large* outer = nullptr;
  auto task = passing_on(passing_on(large(false), inner), outer);
  ASSERT_TRUE(task.start());
  const auto box = task.boxed_result();
  EXPECT_EQ(box->front(), 7);
  EXPECT_EQ(box.get(), inner);
  EXPECT_EQ(box.get(), outer);
  EXPECT_EQ(complaint_of([&] { loop.run(passing_on(large(true), inner)); }), "thrown");
}

TEST(Promise, AValueSetEarlyIsNotLost) {
  VirtualLoop loop;
  const Promise<int> promise;
  promise.set(3);
  loop.pass(1s);
  EXPECT_EQ(loop.run(promise.result()), 3);
}

Task<int> at_once(bool& ran) {
  ran = true;
  co_return 1;
}

Task<int> through(Task<int> inner, std::vector<std::string>& unwound, std::string name) {
  const OnExit note([&] { unwound.push_back(name); });
  auto owned = std::move(inner);
  co_return co_await owned;
}

Task<int> borrowing(Task<int>& task) { co_return co_await task; }

Task<> race(AnyTask& first, AnyTask& second) { co_await either(first, second); }

Task<bool> watch(AnyTask& task, Duration time) { co_return co_await done_by(task, now() + time); }

Task<> note_after(Signal& signal, std::vector<int>& woken, int number) {
  co_await signal.wait_unless(false);
  woken.push_back(number);
}

class Tasks : public testing::Test {
 protected:
  Duration elapsed() const { return loop.now() - VirtualLoop::start; }

  VirtualLoop loop;
  int unwound = 0;
};

TEST_F(Tasks, NothingRunsUntilItIsStartedAndThenOnlyOnce) {
  bool ran = false;
  auto task = at_once(ran);
  EXPECT_FALSE(ran);
  EXPECT_TRUE(task.start());
  EXPECT_TRUE(std::exchange(ran, false));
  EXPECT_TRUE(task.start());
  EXPECT_FALSE(ran);
}

TEST_F(Tasks, OneThatNeverStartedStillFreesItsArguments) {
  const auto held = std::make_shared<int>();
  auto task = ready(held);
  EXPECT_EQ(held.use_count(), 2);
  task = {};
  EXPECT_EQ(held.use_count(), 1);
}

TEST_F(Tasks, CancellingUnwindsFromTheInsideOut) {
  std::vector<std::string> order;
  auto task = through(through(slow(1h, unwound), order, "inner"), order, "outer");
  task.start();
  task = {};
  EXPECT_THAT(order, ElementsAre("inner", "outer"));
  EXPECT_EQ(unwound, 1);
  loop.run_out();
  EXPECT_EQ(elapsed(), 0s);
}

TEST_F(Tasks, AssigningCancelsTheOldOneAndMovingDoesNot) {
  auto task = slow(1h, unwound);
  auto other = slow(1s, unwound);
  task.start();
  other.start();
  task = std::move(other);
  EXPECT_EQ(unwound, 1);
  EXPECT_EQ(loop.run(std::move(task)), 7);
}

TEST_F(Tasks, OneOutlivesACancelledWaiterAndCanBeAwaitedAgain) {
  auto task = slow(2s, unwound);
  EXPECT_EQ(loop.run(within(now() + 1s, borrowing(task))), std::nullopt);
  EXPECT_EQ(loop.run(borrowing(task)), 7);
  EXPECT_EQ(elapsed(), 2s);
}

TEST_F(Tasks, OneThatIsCancelledAfterItWasWokenNeverRuns) {
  Signal signal;
  std::vector<int> woken;
  std::array tasks{note_after(signal, woken, 0), note_after(signal, woken, 1), note_after(signal, woken, 2)};
  for (auto& task : tasks) task.start();
  signal.notify();
  EXPECT_THAT(woken, IsEmpty());
  tasks[1] = {};
  loop.run_out();
  EXPECT_THAT(woken, ElementsAre(0, 2));
}

TEST_F(Tasks, EitherEndsWithTheSoonerAndLeavesTheOtherRunning) {
  for (const bool swapped : {false, true}) {
    auto sooner = slow(1s, unwound);
    auto later = slow(3s, unwound);
    loop.run(swapped ? race(later, sooner) : race(sooner, later));
    EXPECT_TRUE(sooner.done());
    EXPECT_FALSE(later.done());
    loop.pass(2s);
    EXPECT_TRUE(later.done());
  }
}

TEST_F(Tasks, EitherDoesNotStartTheSecondIfTheFirstIsDoneAtOnce) {
  bool ran = false;
  auto first = ready(0);
  auto second = at_once(ran);
  loop.run(race(first, second));
  EXPECT_FALSE(ran);
}

TEST_F(Tasks, ATieResumesTheWaiterOnce) {
  auto first = slow(1s, unwound);
  auto second = slow(1s, unwound);
  loop.run(race(first, second));
  loop.run_out();
  EXPECT_EQ(first.result() + second.result(), 14);
}

TEST_F(Tasks, CancellingARaceLeavesBothRunning) {
  auto first = slow(1s, unwound);
  auto second = slow(2s, unwound);
  race(first, second).start();
  EXPECT_EQ(unwound, 0);
  loop.run_out();
  EXPECT_TRUE(first.done() && second.done());
}

TEST_F(Tasks, AnExceptionEndsARaceAndWaitsInTheResult) {
  auto failing = throws_later();
  auto other = slow(1h, unwound);
  loop.run(race(other, failing));
  EXPECT_EQ(complaint_of([&] { failing.result(); }), "thrown");
}

TEST_F(Tasks, DoneByLeavesALateTaskRunningAndDropsItsOwnTimer) {
  auto task = slow(3s, unwound);
  EXPECT_FALSE(loop.run(watch(task, 1s)));
  EXPECT_TRUE(loop.run(watch(task, 1h)));
  loop.run_out();
  EXPECT_EQ(elapsed(), 3s);
}

TEST_F(Tasks, ATaskThatEndsAtItsDeadlineIsInTime) { EXPECT_EQ(loop.run(within(now() + 1s, slow(1s, unwound))), 7); }

TEST_F(Tasks, TheLoopOwnsSpawnedOnesAndHearsOfTheirFailures) {
  auto task = slow(1h, unwound);
  loop.spawn(race(task, task));
  EXPECT_TRUE(loop.has_tasks());
  loop.cancel_tasks();
  EXPECT_FALSE(loop.has_tasks());

  loop.spawn(throws_later());
  EXPECT_EQ(complaint_of([&] { loop.run_out(); }), "a task failed: thrown");
}

TEST_F(Tasks, AWakeupIsKeptForOneWaitOnly) {
  const Wakeup wakeup;
  wakeup.wake();
  wakeup.wake();
  loop.pass(1s);
  auto first = wakeup.wait();
  auto second = wakeup.wait();
  EXPECT_TRUE(first.start());
  EXPECT_FALSE(second.start());
}

}  // namespace
}  // namespace backstop::test
