#include "proxy/telemetry/ledger.hpp"
#include "tests/unit/pipeline/pipeline_test.hpp"

namespace backstop::test {
namespace {

class Costs : public PipelineTest {
 protected:
  static std::string opening() { return wire::typed("message_start", R"("message":{"usage":{"input_tokens":7}})"); }

  static Script whole_stream() {
    return events({opening(), wire::message_text("a"), wire::typed("message_delta", R"("usage":{"output_tokens":3})"),
                   wire::typed("message_stop")},
                  1s);
  }

  static Script plain(std::size_t length = 1) {
    return json(200, fmt::format(R"({{"content":["{}"],"usage":{{"input_tokens":7,"output_tokens":3}}}})",
                                 std::string(length, 'a')));
  }

  const Trace& trace() const { return sidecar.last_trace; }
};

TEST_F(Costs, AFailedAttemptKeepsItsCodeItsIdAndWhatItWasted) {
  vendor.play({events({opening(), wire::message_error("overloaded_error")}).with("request-id", "req_1"),
               whole_stream().with("request-id", "req_2")});
  call(post(messages));
  EXPECT_EQ(trace().model, "m");
  EXPECT_EQ(trace().usage(), (Usage{14, 3}));
  EXPECT_EQ(trace().wasted(), (Usage{7, 0}));
  EXPECT_EQ(trace().attempts.at(0).error_code, "overloaded_error");
  EXPECT_EQ(trace().attempts.at(0).vendor_request_id, "req_1");
  EXPECT_EQ(trace().decisive_attempt()->vendor_request_id, "req_2");
}

TEST_F(Costs, AStreamThatIsCutLateIsWastedAndKeepsItsCode) {
  vendor.play({events({opening(), wire::message_text("a"), wire::message_error("api_error")}, 1s)});
  call(post(messages));
  EXPECT_EQ(trace().wasted(), (Usage{7, 0}));
  EXPECT_EQ(trace().attempts.at(0).error_code, "api_error");
}

TEST_F(Costs, ACodeIsANameAndNeverASentence) {
  for (const auto& [error, code] : std::vector<std::pair<std::string, std::string>>{
           {R"({"code":400,"status":"INVALID_ARGUMENT"})", "INVALID_ARGUMENT"},
           {R"({"code":"context_length_exceeded","type":"invalid_request_error"})", "context_length_exceeded"},
           {R"({"code":"cannot read 'my prompt'","type":"BadRequestError"})", "BadRequestError"},
           {R"({"message":"words"})", ""}}) {
    vendor.play({json(400, fmt::format(R"({{"error":{}}})", error))});
    call(post(chat));
    EXPECT_EQ(trace().attempts.at(0).error_code, code);
  }
}

TEST_F(Costs, AReplaySavesWhatItsAnswerCost) {
  int key = 0;
  for (const Script& script : {plain(), plain(400'000), whole_stream()}) {
    vendor.play({script});
    const std::string name = std::to_string(++key);
    call(post(messages, "{}", {{"Idempotency-Key", name}}));
    EXPECT_EQ(trace().saved, std::nullopt);
    call(post(messages, "{}", {{"Idempotency-Key", name}}));
    EXPECT_EQ(trace().saved, (Usage{7, 3})) << key;
    EXPECT_EQ(trace().usage(), std::nullopt);
  }
}

TEST_F(Costs, AnAnswerTooLongToHoldIsStillCounted) {
  vendor.play({plain(13 * mib)});
  call(post(messages));
  EXPECT_EQ(trace().usage(), (Usage{7, 3}));
}

TEST_F(Costs, FirstContentIsNotedAfterTheHoldHasEnded) {
  vendor.play({events({opening(), wire::message_text("a"), wire::typed("message_stop")}, 15s)});
  call(post(messages));
  EXPECT_EQ(trace().first_content, 30s);
}

TEST_F(Costs, TokensAndFailuresCountUnderTheModelThatWasSentTo) {
  configure(with_fallback);
  vendor.play({json(529), plain()});
  call(post(messages));
  Ledger ledger;
  ledger.record_failure(trace(), trace().attempts.at(0), now());
  ledger.record(trace(), now());
  const auto& models = ledger.routes().at("anthropic");
  EXPECT_EQ(models.at("m").totals.calls, 1);
  EXPECT_EQ(models.at("m").totals.failed_attempts, 1);
  EXPECT_EQ(models.at("m").totals.tokens, Usage{});
  EXPECT_EQ(models.at("small").totals.tokens, (Usage{7, 3}));
}

TEST_F(Costs, MisspeltModelsLeaveRoomForRealOnes) {
  Ledger ledger;
  for (int i = 0; i < 100; ++i) ledger.record({.route = "r", .model = std::to_string(i), .status = 404}, now());
  ledger.record({.route = "r", .model = "real", .status = 200}, now());
  const auto& models = ledger.routes().at("r");
  EXPECT_EQ(models.at("other").totals.calls, 68);
  EXPECT_EQ(models.at("real").totals.calls, 1);
}

TEST_F(Costs, ABreakerThatNobodyCallsAnyMoreDoesNotCountAsDown) {
  configure("retry: {max_attempts: 1}, breaker: {min_calls: 1}");
  vendor.play({json(500)});
  call(post(chat));
  GateTable::Totals totals;
  sidecar.shared.gates.add_to(totals, "gemini", 0);
  EXPECT_EQ(totals.down, 0U);
  sidecar.shared.gates.add_to(totals, "openai", 0);
  EXPECT_EQ(totals.down, 1U);
  loop.pass(41s);
  EXPECT_EQ(sidecar.shared.gates.totals().down, 0U);
}

TEST_F(Costs, AStreamOfNoKnownGrammarIsCountedAndNotKeptIfItEndsInAnError) {
  const std::string path = "/gemini/v1beta/interactions";
  const std::string text = wire::data_event(R"({"delta":"a"})");
  const std::string failure = wire::data_event(R"({"event_type":"error","error":{"code":"gateway_timeout"}})");
  vendor.play({events({text, failure}, 1s), events({failure}),
               events({text, wire::data_event(R"({"usage":{"total_input_tokens":7}})"),
                       wire::data_event(R"({"usage":null})")})});
  const auto send = [&] { return call(post(path, "{}", {{"Idempotency-Key", "k"}})); };
  EXPECT_EQ(send().body, text + failure);
  EXPECT_EQ(trace().attempts.at(0).error_code, "gateway_timeout");
  EXPECT_EQ(trace().cut, Cause::vendor_error);
  EXPECT_EQ(send().body, failure);
  send();
  EXPECT_EQ(trace().usage(), (Usage{7, 0}));
  EXPECT_EQ(trace().cut, std::nullopt);
}

TEST_F(Costs, TheAttemptWhoseErrorTheClientGotIsTheOneThatIsNamed) {
  configure(fmt::format("retry: {{max_attempts: 2}}, {}", with_fallback));
  vendor.play({json(500).with("x-request-id", "primary"), json(401).with("x-request-id", "fallback")});
  EXPECT_EQ(call(post(chat)).status, 500);
  EXPECT_EQ(trace().decisive_attempt()->vendor_request_id, "primary");
}

TEST_F(Costs, AClientThatLeavesInMidStreamIsNoted) {
  vendor.play({whole_stream()});
  call_and_leave(post(messages), 2500ms);
  EXPECT_TRUE(trace().left_early);
  call(post(messages));
  EXPECT_FALSE(trace().left_early);
}

}  // namespace
}  // namespace backstop::test
