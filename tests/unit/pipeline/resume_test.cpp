#include "tests/unit/pipeline/pipeline_test.hpp"

namespace backstop::test {
namespace {

class Resume : public PipelineTest {
 protected:
  Resume() {
    vendor.decide = [this](const Seen& seen) {
      vendor.seen.push_back(seen);
      return json(200, std::to_string(requests())).after(15s);
    };
    rerun("a");
  }

  void rerun(std::string job) {
    loop.cancel_tasks();
    sidecar.shared.job.emplace(std::move(job));
    configure("idempotency: {upstream_honors_keys: true}");
  }
};

TEST_F(Resume, ARerunReplaysWhatFinishedAndIdenticalPromptsStaySeparate) {
  auto first = begin(post(chat));
  EXPECT_EQ(call(post(chat)).body, "2");
  call_and_leave(post(chat), 1s);
  loop.pass(1s);
  EXPECT_EQ(vendor.open_exchanges, 0);

  rerun("a");
  for (const auto* answer : {"1", "2", "4"}) EXPECT_EQ(call(post(chat)).body, answer);
  rerun("b");
  EXPECT_EQ(call(post(chat)).body, "5");
  EXPECT_EQ(call({"GET", "/openai/v1/models"}).body, "6");
  rerun("b");
  EXPECT_EQ(call({"GET", "/openai/v1/models"}).body, "7");
  EXPECT_FALSE(vendor.seen.front().request.headers.find("idempotency-key"));
}

TEST_F(Resume, AnotherUpstreamsAnswersAreNotReplayed) {
  EXPECT_EQ(call(post(batches)).body, "1");
  rerun("a");
  sidecar.reload(settings_of("routes: {openai: {upstream: 'http://production'}}"));
  EXPECT_EQ(call(post(batches)).body, "2");
}

TEST_F(Resume, AFailureOrACutLeavesItsNumberToTheNextTry) {
  vendor.play({json(400), events({wire::chat_text("cut")}), events({wire::chat_done()}), json(500)});
  for (int calls = 0; calls < 3; ++calls) call(post(chat));
  rerun("a");
  EXPECT_EQ(call(post(chat)).body, wire::chat_done());
}

TEST_F(Resume, ASideEffectRunsOnWithoutItsClientAndIsNeverResent) {
  call_and_leave(post(batches), 1s);
  EXPECT_EQ(call(post(batches)).body, "1");
  call_and_leave(post(batches), 1s);

  rerun("a");
  EXPECT_EQ(call(post(batches)).body, "1");
  EXPECT_EQ(call(post(batches)).status, 409);
  EXPECT_EQ(requests(), 2U);
}

TEST_F(Resume, ATimedOutGenerationIsRejoinedAndThenKept) {
  const Request request = post(chat, "{}", {{"x-stainless-read-timeout", "10"}});
  call_and_leave(request, 10s);
  EXPECT_EQ(call(request).body, "1");
  rerun("a");
  EXPECT_EQ(call(request).body, "1");
}

}  // namespace

}  // namespace backstop::test
