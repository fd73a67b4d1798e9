#include "tests/support/wire.hpp"
#include "tests/unit/checks.hpp"
#include "tests/unit/pipeline/pipeline_test.hpp"

namespace backstop::test {
namespace {

using namespace wire;

constexpr std::string_view priced =
    "prices: {'m*': {input: 1000, output: 4000, cached: 100}, small: {input: 1, output: 1}}";

Script using_tokens(int input, int output) {
  return json(200,
              fmt::format(R"({{"choices":[],"usage":{{"prompt_tokens":{},"completion_tokens":{}}}}})", input, output));
}

class Spending : public PipelineTest {
 protected:
  Request prompt(std::string_view more = "", const std::vector<Headers::Field>& headers = {}) {
    return post(chat, fmt::format(R"({{"model":"m","seed":{}{}}})", ++seed, more), headers);
  }

  std::vector<int> statuses(int count) {
    std::vector<int> all(count);
    for (int& status : all) status = call(prompt()).status;
    return all;
  }

  /// How many got each status.
  std::map<int, int> burst(int count, std::string_view more = "") {
    std::vector<Task<Reply>> calls(count);
    for (Task<Reply>& each : calls) each = begin(prompt(more));
    std::map<int, int> by_status;
    for (Task<Reply>& each : calls) ++by_status[loop.run(std::move(each)).status];
    return by_status;
  }

  Spent spent() { return sidecar.shared.spending.standings().front().spent; }
  void pass(Duration time) {
    loop.run([](Duration length) -> Task<> { co_await sleep_for(length); }(time));
  }

  int seed = 0;
};

TEST_F(Spending, ABoundRefusesUnsentAndSaysWhichAndUntilWhen) {
  configure(fmt::format("spend: {{calls: 2, per: 1h}}, {}", with_fallback));
  vendor.play({using_tokens(1, 1)});
  EXPECT_EQ(statuses(2), (std::vector{200, 200}));
  const Reply reply = call(prompt());
  EXPECT_EQ(reply.status, 402);
  EXPECT_EQ(reply["x-should-retry"], "false");
  EXPECT_EQ(reply["backstop-gave-up"], "spend_limit");
  EXPECT_THAT(reply.body, ::testing::ContainsRegex(
                              "route openai has spent 2 of 2 calls .spend.calls.: it starts anew at .*:00:00Z"));
  EXPECT_EQ(requests(), 2);

  pass(1h);
  EXPECT_EQ(statuses(3), (std::vector{200, 200, 402}));
}

TEST_F(Spending, ReplaysAndOtherEndpointsGoOn) {
  configure("spend: {calls: 1}");
  vendor.play({using_tokens(1, 1)});
  for (int i = 0; i < 3; ++i) EXPECT_EQ(call(post(chat, "{}", {{"idempotency-key", "k"}})).status, 200);
  EXPECT_EQ(call(post(batches)).status, 200);
  EXPECT_EQ(call(post("/openai/v1/responses/input_tokens")).status, 200);
  EXPECT_EQ(call(prompt()).status, 402);
}

TEST_F(Spending, ACallThatWasOnlyRefusedOrNeverSentIsFree) {
  configure("spend: {calls: 5}, retry: {max_attempts: 2}, cooldown: false");
  for (const Script& script : {json(429), json(529), failing(Cause::connect)}) {
    vendor.play({script});
    call(prompt());
  }
  EXPECT_EQ(spent(), Spent{});
  vendor.play({json(400)});
  call(prompt());
  EXPECT_EQ(spent(), Spent{1});
}

TEST_F(Spending, EveryAttemptThatMayBeBilledCountsAndTheCallOnce) {
  configure("spend: {calls: 5}, hedge: {after: 5s}", priced);
  const std::string input = fmt::format(R"(,"input":"{}")", std::string(367, 'x'));  // 100 tokens in all
  vendor.play({failing(Cause::dropped), using_tokens(7, 7).after(1min), using_tokens(120, 30)});
  EXPECT_EQ(call(prompt(input)).status, 200);
  EXPECT_EQ(spent().calls, 1);
  EXPECT_EQ(spent().tokens, 100 + 100 + 150);
  EXPECT_DOUBLE_EQ(spent().cost, 0.1 + 0.1 + 0.12 + 0.12);
  EXPECT_DOUBLE_EQ(sidecar.last_trace.cost().value(), spent().cost);
  EXPECT_EQ(sidecar.last_trace.estimated_tokens(), 200);
}

TEST_F(Spending, AStreamWhoseClientLeftIsChargedItsTextSoFar) {
  configure("spend: {tokens: 100000}");
  const std::string start =
      typed("message_start", R"("message":{"content":[],"usage":{"input_tokens":500,"output_tokens":1}})");
  vendor.play({events({start, message_text(std::string(400, 'x')), message_text(std::string(400, 'y'))})
                   .then(Script::Ending::stall)});
  call_and_leave(post(messages, R"({"model":"m","stream":true})"), 5s);
  EXPECT_EQ(spent().tokens, 500 + 200);
}

TEST_F(Spending, ABurstOvershootsByLessThanOneCall) {
  for (const std::string_view limit : {R"(,"max_tokens":1000)", ""}) {
    pass(24h);
    configure("spend: {tokens: 20500}");
    vendor.play({using_tokens(10, 990).after(1s)});
    EXPECT_EQ(burst(64, limit), (std::map<int, int>{{200, 21}, {402, 43}}));
  }
}

TEST_F(Spending, ShortAnswersLetNoBurstOfLongOnesThrough) {
  configure("spend: {tokens: 20000}");
  vendor.play({using_tokens(10, 5)});
  EXPECT_EQ(burst(20), (std::map<int, int>{{200, 20}}));
  vendor.play({using_tokens(10, 4000).after(1s)});
  EXPECT_EQ(burst(50), (std::map<int, int>{{200, 5}, {402, 45}}));
}

TEST_F(Spending, LargeReservationsTakeTurnsAndFailNothing) {
  configure("spend: {tokens: 5000}");
  vendor.play({using_tokens(10, 10).after(1s)});
  EXPECT_EQ(burst(20, R"(,"max_tokens":2000,"n":2)"), (std::map<int, int>{{200, 20}}));
  EXPECT_EQ(times().back(), 19s);
}

TEST_F(Spending, ACallThatCannotWaitGets429AndItsSdkMayRetry) {
  configure("spend: {calls: 1}");
  vendor.play({using_tokens(1, 1).after(1min)});
  auto first = begin(prompt());
  const Reply reply = call(prompt("", {{"x-stainless-timeout", "10"}}));
  EXPECT_EQ(reply.status, 429);
  EXPECT_EQ(reply["backstop-gave-up"], "spend_limit");
  EXPECT_EQ(reply["x-should-retry"], "");
  EXPECT_EQ(reply.took, 8s);
}

TEST_F(Spending, EachCallerMayHaveItsOwnBound) {
  configure("spend: {calls: 1, by: caller}");
  vendor.play({using_tokens(1, 1)});
  std::vector<int> got;
  for (const char* key : {"Bearer a", "Bearer b", "Bearer a"})
    got.push_back(call(prompt("", {{"authorization", key}})).status);
  EXPECT_EQ(got, (std::vector{200, 200, 402}));
}

TEST_F(Spending, ARuleSharesItsRoutesCountsUnlessItSetsSpend) {
  configure(
      "spend: {calls: 1}, rules: [{match: {path: '*/embeddings'}, spend: {calls: 2}}, "
      "{match: {path: '*/moderations'}, spend: off}, {match: {model: m}, patience: 1m}]");
  vendor.play({using_tokens(1, 1)});
  EXPECT_EQ(call(post(chat, R"({"model":"other"})")).status, 200);
  EXPECT_EQ(call(prompt()).status, 402);
  for (const int status : {200, 200, 402}) EXPECT_EQ(call(post("/openai/v1/embeddings")).status, status);
  EXPECT_EQ(call(post("/openai/v1/moderations")).status, 200);
  EXPECT_EQ(call(post(messages)).status, 200);
}

TEST_F(Spending, ATargetWithNoPriceIsPassedOver) {
  configure(fmt::format("spend: {{cost: 1}}, {}", with_fallback), priced);
  vendor.play({using_tokens(1, 1)});
  EXPECT_EQ(call(post(chat, R"({"model":"unpriced"})")).status, 200);
  EXPECT_EQ(vendor.seen.at(0).host, "second");

  configure("spend: {cost: 1}, pool: [{model: unpriced}, {upstream: 'http://second'}], fallbacks: [{model: dear}]",
            priced);
  vendor.seen.clear();
  vendor.play({json(500)});
  call(prompt());
  EXPECT_EQ(std::ranges::count(vendor.seen, "second", &Seen::host), 5);
  const Reply reply = call(post(chat, R"({"model":"x"})"));
  EXPECT_EQ(reply.status, 402);
  EXPECT_THAT(reply.body, ::testing::HasSubstr("'unpriced' has no price"));
}

TEST_F(Spending, CountsOutlastAReloadAndReachAnotherReplicaWithinTwoSeconds) {
  configure("spend: {calls: 3}");
  Sidecar other(policy_with("spend: {calls: 3}"), vendor.transports(), *store);
  vendor.play({using_tokens(1, 1)});
  EXPECT_EQ(loop.run(other.call(prompt())).status, 200);
  EXPECT_EQ(statuses(1), std::vector{200});
  configure("spend: {calls: 3}, patience: 1m");
  pass(2s);
  EXPECT_EQ(statuses(2), (std::vector{200, 402}));
  pass(2s);
  EXPECT_EQ(loop.run(other.call(prompt())).status, 402);
  pass(2s);
  EXPECT_FALSE(loop.has_tasks());  // an idle bound asks nothing of the store
}

TEST_F(Spending, ResponsesCannotGoRoundABoundOnAWebSocket) {
  configure("spend: {calls: 1}");
  EXPECT_EQ(call({"GET", "/openai/v1/responses", {}, nullptr, true}).status, 426);
  EXPECT_EQ(requests(), 0);
}

TEST_F(Spending, AVendorThatIsUnavailableUsesUpNoTokens) {
  configure("spend: {tokens: 10}, patience: 0s");
  vendor.play({json(503)});
  EXPECT_EQ(statuses(2), (std::vector{503, 503}));
  EXPECT_EQ(spent().tokens, 0);
}

TEST_F(Spending, AResponseInTheBackgroundIsChargedWhatItMayUse) {
  configure("spend: {tokens: 10000}");
  vendor.play({json(200, R"({"status":"queued","output":[],"usage":null})")});
  call(post("/openai/v1/responses", R"({"background":true,"max_output_tokens":700})"));
  EXPECT_EQ(spent().tokens, 11 + 700);
}

TEST_F(Spending, AnEmbeddingThatGivesOnlyItsTotalIsChargedThat) {
  configure("spend: {tokens: 10000}");
  vendor.play({json(200, R"({"data":[],"usage":{"total_tokens":5000}})")});
  call(post("/openai/v1/embeddings"));
  EXPECT_EQ(spent().tokens, 5000);
}

TEST_F(Spending, ABurstOfSearchesReservesForWhatTheyFetch) {
  configure("spend: {tokens: 100000}");
  vendor.play({using_tokens(15'000, 100).after(1s)});
  EXPECT_EQ(burst(40, R"(,"max_tokens":500,"tools":[{"type":"web_search"}])").at(200), 7);
}

TEST_F(Spending, NeitherAnUrgentCallNorARaisedBoundWaitsBehindALargeOne) {
  configure("spend: {tokens: 1000}");
  vendor.play({using_tokens(1, 1).after(1min), using_tokens(1, 1)});
  auto slow = begin(prompt(R"(,"max_tokens":10)"));
  auto large = begin(prompt(R"(,"max_tokens":5000)"));
  pass(1s);
  EXPECT_EQ(call(prompt(R"(,"max_tokens":10)", {{"backstop-priority", "high"}})).took, 0s);
  configure("spend: {tokens: 100000}");
  EXPECT_EQ(call(prompt(R"(,"max_tokens":10)")).took, 0s);
}

}  // namespace
}  // namespace backstop::test
