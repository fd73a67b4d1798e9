#include "tests/unit/pipeline/pipeline_test.hpp"

namespace backstop::test {
namespace {

using Rejoin = PipelineTest;

Request sdk_try(const std::string& path, std::string_view count, std::string_view credential = "alice") {
  return post(path, "{}",
              {{"x-stainless-read-timeout", "10"}, {"x-stainless-retry-count", count}, {"Authorization", credential}});
}

TEST_F(Rejoin, TheSdksRetryTakesOverTheGeneration) {
  vendor.play({json(200, "paid for").after(15s)});
  call_and_leave(sdk_try(chat, "0"), 10s);
  const Reply reply = call(sdk_try(chat, "1"));
  EXPECT_EQ(reply.body, "paid for");
  EXPECT_EQ(reply.took, 5s);
  EXPECT_EQ(requests(), 1U);
}

TEST_F(Rejoin, AnEarlyHangUpIsACancel) {
  vendor.play({json(200).after(15s)});
  call_and_leave(sdk_try(chat, "0"), 8s);
  EXPECT_EQ(vendor.open_exchanges, 0);
}

TEST_F(Rejoin, ACallThatNobodyComesForIsCancelled) {
  vendor.play({json(200).after(5min)});
  call_and_leave(sdk_try(chat, "0"), 10s);
  loop.pass(9s);
  EXPECT_EQ(vendor.open_exchanges, 1);
  loop.pass(2s);
  EXPECT_EQ(vendor.open_exchanges, 0);
}

TEST_F(Rejoin, ASideEffectsDeliberateTwinOrAnotherCredentialIsItsOwnCall) {
  vendor.play({json(200, "kept").after(15s), json(200, "own")});
  call_and_leave(sdk_try(batches, "0"), 10s);
  EXPECT_EQ(call(sdk_try(batches, "0")).body, "own");
  EXPECT_EQ(call(sdk_try(batches, "1", "bob")).body, "own");
}

TEST_F(Rejoin, OneIdenticalRequestMayHaveAKeptGenerationWithNoCounter) {
  vendor.play({json(200, "kept").after(15s), json(200, "own")});
  call_and_leave(sdk_try(chat, "0"), 10s);
  auto first = begin(sdk_try(chat, "0"));
  EXPECT_EQ(call(sdk_try(chat, "0")).body, "own");
  EXPECT_EQ(loop.run(std::move(first)).body, "kept");
}

TEST_F(Rejoin, AHiddenTimeoutIsLearntFromAHangUpAndAResend) {
  for (const auto& [keys, paid] : {std::pair{"", 2U}, {"timeouts: {client: 10s}", 1U}}) {
    configure(keys);
    vendor.seen.clear();
    vendor.play({json(200).after(18s)});
    int sends = 1;
    while (call_and_leave(post(chat), 10s).status != 200 && sends < 9) ++sends;
    EXPECT_EQ(requests(), paid);
    EXPECT_EQ(sends, paid + 1);
  }
}

TEST_F(Rejoin, ARepeatableCallIsRejoinedOnceAndASideEffectAlways) {
  for (const auto& [path, answer] : {std::pair{chat, "fresh"}, {batches, "first"}}) {
    vendor.play({json(200, "first").after(25s), json(200, "fresh")});
    call_and_leave(sdk_try(path, "0"), 10s);
    call_and_leave(sdk_try(path, "1"), 10s);
    EXPECT_EQ(call(sdk_try(path, "2")).body, answer);
  }
}

TEST_F(Rejoin, ASideEffectThatNoResendCouldTakeOverIsCancelledAndCounted) {
  for (const auto* keys : {"retry: {max_attempts: 2}", "retry: {max_attempts: 2}, timeouts: {client: 10s}"}) {
    loop.pass(1h);
    configure(keys);
    vendor.seen.clear();
    vendor.play({json(429), json(200).after(5min), json(200).after(5min), json(429)});
    call_and_leave(post(batches), 10s);
    call_and_leave(post(batches), 10s);
    EXPECT_EQ(vendor.open_exchanges, 0);
    EXPECT_EQ(call(post(batches)).status, 429);
    EXPECT_EQ(requests(), 4U);
  }
}

TEST_F(Rejoin, ASideEffectsRetryThatComesTooLateIsNotSent) {
  vendor.play({json(200).after(15s)});
  call_and_leave(sdk_try(batches, "0"), 10s);
  loop.pass(30s);
  EXPECT_EQ(call(sdk_try(batches, "1"))["backstop-gave-up"], "not_repeatable");
  EXPECT_EQ(requests(), 1U);
}

TEST_F(Rejoin, ACountedResendThatOvertakesItsHangUpJoins) {
  vendor.play({json(200, "once").after(25s), json(200, "twice")});
  std::vector<Task<Reply>> sends;
  for (const auto* count : {"0", "1"}) {
    sends.push_back(sidecar.call(sdk_try(batches, count), {now() + 10s}));
    sends.back().start();
    loop.pass(9500ms);
  }
  EXPECT_EQ(call(sdk_try(batches, "2")).body, "once");
  EXPECT_EQ(requests(), 1U);
}

TEST_F(Rejoin, ACallWhoseClientStillWaitsIsNoTwinsToTake) {
  for (const auto& [path, count, after] : {std::tuple{batches, "1", 8s}, {batches, "0", 9s}, {chat, "0", 9s}}) {
    loop.pass(1h);
    vendor.play({json(200, "first").after(9900ms), json(200, "own")});
    auto first = begin(sdk_try(path, "0"));
    loop.pass(after + 1ms);
    EXPECT_EQ(call(sdk_try(path, count)).body, "own");
    EXPECT_EQ(loop.run(std::move(first)).body, "first");
  }
}

TEST_F(Rejoin, ASideEffectThatSucceedsAsItsClientTimesOutIsNotRepeated) {
  vendor.play({json(200, "once").after(9990ms), json(200, "twice")});
  call(sdk_try(batches, "0"));
  loop.pass(1s);
  EXPECT_EQ(call(sdk_try(batches, "1")).body, "once");
}

TEST_F(Rejoin, ALateRefusalLeavesTheResendFreeToRun) {
  vendor.play({json(429).with("Retry-After", "5").after(9500ms), json(200, "made")});
  EXPECT_EQ(call(sdk_try(batches, "0")).status, 429);
  loop.pass(5s);
  EXPECT_EQ(call(sdk_try(batches, "1")).body, "made");
}

}  // namespace
}  // namespace backstop::test
