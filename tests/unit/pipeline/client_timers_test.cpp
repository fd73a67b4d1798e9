#include "tests/unit/pipeline/gate_test.hpp"

namespace backstop::test {
namespace {

class HiddenTimers : public GateTest {
 protected:
  HiddenTimers() {
    configure("cooldown: false");
    vendor.play({json(429).with("Retry-After", "8")});
  }

  static Request from(std::string_view client, int number) { return numbered(number, {{"User-Agent", client}}); }
  bool is_spared_the_wait(std::string_view client) {
    asked_ *= 2;  // so that these hang-ups are not alike
    return call_and_leave(from(client, asked_), 10ms * asked_).status == 429;
  }

 private:
  int asked_ = 10;
};

TEST_F(HiddenTimers, TwoLikeHangUpsBoundThatClientsWaitsForTenMinutes) {
  call_and_leave(from("shop", 1), 5s);
  call_and_leave(from("shop", 2), 5s);
  EXPECT_TRUE(is_spared_the_wait("shop"));
  EXPECT_FALSE(is_spared_the_wait("batch"));
  loop.pass(10min);
  EXPECT_FALSE(is_spared_the_wait("shop"));
}

TEST_F(HiddenTimers, UnlikeOrSimultaneousHangUpsTeachNothing) {
  call_and_leave(from("shop", 1), 5s);
  call_and_leave(from("shop", 2), 3s);
  EXPECT_FALSE(is_spared_the_wait("shop"));
  std::vector<Task<Reply>> interrupted;
  for (int i = 0; i < 3; ++i) interrupted.emplace_back(sidecar.call(from("batch", 3 + i), {now() + 5s})).start();
  finish(std::move(interrupted));
  EXPECT_FALSE(is_spared_the_wait("batch"));
}

TEST_F(HiddenTimers, ACallThatOutlastsOneIsNotCutAndUnteachesIt) {
  call_and_leave(from("shop", 1), 5s);
  call_and_leave(from("shop", 2), 5s);
  vendor.play({json(200).after(20s), json(429).with("Retry-After", "8")});
  EXPECT_EQ(call(from("shop", 3)).status, 200);
  EXPECT_FALSE(is_spared_the_wait("shop"));
}

TEST_F(HiddenTimers, OneThatIsShorterThanTheDeclaredOneStillRejoins) {
  vendor.play({json(200).after(400s)});
  const Request request = numbered(1, {{"x-stainless-timeout", "600"}, {"x-stainless-retry-count", "0"}});
  for (const int status : {0, 0, 200}) EXPECT_EQ(call_and_leave(request, 300s).status, status);
  EXPECT_EQ(requests(), 2U);
}

TEST(ConnectTimeout, DoublesUnlessItIsSet) {
  for (const auto& [misses, timeout] : {std::pair{0, 5s}, {1, 10s}, {2, 20s}, {40, 20s}})
    EXPECT_EQ(connect_timeout({}, misses), timeout);
  EXPECT_EQ(connect_timeout({.connect = 1s}, 2), 1s);
}

}  // namespace
}  // namespace backstop::test
