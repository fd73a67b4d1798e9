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

TEST_F(Rejoin, ADeliberateTwinOrAnotherCredentialIsItsOwnCall) {
  vendor.play({json(200, "kept").after(15s), json(200, "own")});
  call_and_leave(sdk_try(chat, "0"), 10s);
  EXPECT_EQ(call(sdk_try(chat, "0")).body, "own");
  EXPECT_EQ(call(sdk_try(chat, "1", "bob")).body, "own");
}

TEST_F(Rejoin, ARepeatableCallIsRejoinedOnceAndASideEffectAlways) {
  for (const auto& [path, answer] : {std::pair{chat, "fresh"}, {batches, "first"}}) {
    vendor.play({json(200, "first").after(25s), json(200, "fresh")});
    call_and_leave(sdk_try(path, "0"), 10s);
    call_and_leave(sdk_try(path, "1"), 10s);
    EXPECT_EQ(call(sdk_try(path, "2")).body, answer);
  }
}

}  // namespace
}  // namespace backstop::test
