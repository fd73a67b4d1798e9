#include "proxy/upstream/dial_queue.hpp"

#include <deque>

#include "tests/support/virtual_loop.hpp"
#include "tests/unit/checks.hpp"

namespace backstop::test {

class DialQueueTest : public testing::Test {
 protected:
  /// The server works on one at a time, and finishes even those that have been given up.
  Task<Dialed> handshake(Duration work) {
    server_is_free_at = std::max(server_is_free_at, now()) + work;
    co_await sleep_until(server_is_free_at);
    co_return std::unique_ptr<Stream>();
  }

  static Task<Dialed> round_trips(Duration length) {
    co_await sleep_for(length);
    co_return std::unique_ptr<Stream>();
  }

  void start(int count, Duration work) {
    for (int i = 0; i < count; ++i) dials.emplace_back(queue.run(handshake(work), 5s)).start();
  }

  auto connected() {
    loop.run_out();
    return std::ranges::count_if(dials, [](auto& dial) { return dial.result().has_value(); });
  }

  VirtualLoop loop;
  TimePoint server_is_free_at;
  DialQueue queue;
  std::deque<Task<std::optional<Dialed>>> dials;
};

TEST_F(DialQueueTest, ABurstThatTakesFarLongerThanTheTimeoutLosesNoConnection) {
  start(2000, 10ms);
  EXPECT_EQ(connected(), 2000);
  EXPECT_EQ(now() - VirtualLoop::start, 20s);
}

TEST_F(DialQueueTest, AFarServerIsDialledByAWholeBurstAtOnce) {
  for (int i = 0; i < 500; ++i) dials.emplace_back(queue.run(round_trips(2s), 5s)).start();
  EXPECT_EQ(connected(), 500);
  EXPECT_EQ(now() - VirtualLoop::start, 2s);
}

TEST_F(DialQueueTest, OneThatIsOvertakenGetsNoMoreTime) {
  for (const Duration length : std::initializer_list<Duration>{1s, 1h, 2s})
    dials.emplace_back(queue.run(round_trips(length), 5s)).start();
  EXPECT_EQ(connected(), 2);
  EXPECT_EQ(now() - VirtualLoop::start, 5s);
}

TEST_F(DialQueueTest, ASilentServerFailsThemAllWithinTwiceTheTimeout) {
  start(2000, 1h);
  EXPECT_EQ(connected(), 0);
  EXPECT_LE(now() - VirtualLoop::start, 10s);
}

TEST_F(DialQueueTest, ATurnIsPassedOnByThoseThatLeave) {
  start(2 * DialQueue::most_at_once + 1, 0s);
  while (dials.size() > 1) dials.pop_front();
  EXPECT_EQ(connected(), 1);
  EXPECT_EQ(now(), VirtualLoop::start);
}

}  // namespace backstop::test
