#include <future>

#include "proxy/net/event_loop.hpp"
#include "proxy/store/job_thread.hpp"
#include "tests/unit/checks.hpp"

namespace backstop::test {
namespace {

TEST(ThreadFailures, AJobThatThrowsStopsNoOther) {
  const LoopThread thread([]() -> Task<> { co_await sleep_until(never); });
  std::promise<int> ran;
  thread.post([] { throw std::runtime_error("on purpose"); });
  thread.post([&] { ran.set_value(1); });
  EXPECT_EQ(ran.get_future().get(), 1);
}

TEST(ThreadFailures, AThreadWhoseWorkThrowsEndsAlone) {
  int begun = 0;
  {
    const LoopThread thread([&]() -> Task<> {
      ++begun;
      throw std::runtime_error("on purpose");
    });
  }
  {
    JobThread<int> thread([&](const std::vector<int>& /*batch*/) {
      ++begun;
      throw std::runtime_error("on purpose");
    });
    thread.submit(1);
  }
  EXPECT_EQ(begun, 2);
}

}  // namespace
}  // namespace backstop::test
