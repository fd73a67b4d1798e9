// Holding an answer never makes a client time out, and whole delivery.

#include "tests/unit/pipeline/pipeline_test.hpp"

namespace backstop::test {
namespace {

using namespace wire;
using Holding = PipelineTest;

constexpr std::string_view python = "OpenAI/Python 2.29.0";
constexpr std::string_view node = "OpenAI/JS 7.79.0";

Request sent_by(std::string_view user_agent, std::string_view timeout = "", std::string_view body = "{}") {
  return post(chat, body, {{"User-Agent", user_agent}, {"x-stainless-read-timeout", timeout}});
}

/// A blank line each second, and then the body.
Script after_filler(int seconds, std::string body) {
  std::vector<std::string> pieces(seconds, "\n");
  pieces.push_back(std::move(body));
  return events(pieces, 1s).with("Content-Type", "application/json");
}

Script slow_stream(int seconds, const std::string& ending) {
  std::vector<std::string> pieces(seconds, chat_text("a"));
  pieces.push_back(ending);
  return events(pieces, 1s);
}

TEST_F(Holding, FillerReachesAClientThatTakesThemAs102sAndTheAnswerIsStillJudged) {
  vendor.play({after_filler(20, R"({"error":{"code":502}})"), json(200, "good")});
  const Reply reply = call_with_read_timeout(sent_by(python, "4"), 4s);
  EXPECT_EQ(reply.body, "good");
  EXPECT_GE(reply.interims, 10);
}

TEST_F(Holding, ASilentVendorTimesTheClientOutAsItWouldDirect) {
  vendor.play({json(200).after(1min)});
  const Reply reply = call_with_read_timeout(sent_by(python, "4"), 4s);
  EXPECT_EQ(reply.took, 4s);
  EXPECT_EQ(reply.interims, 0);
}

TEST_F(Holding, AnyOtherClientGetsTheAnswerLive) {
  vendor.play({after_filler(20, "{}")});
  for (const auto& [timeout, bears] : {std::pair{"4", 2100ms}, {"", 10100ms}}) {
    const Reply reply = call_with_read_timeout(sent_by("python-requests/2", timeout), bears);
    EXPECT_EQ(reply.body, std::string(20, '\n') + "{}");
    EXPECT_EQ(reply.interims, 0);
  }
}

TEST_F(Holding, AFailureInAPlainAnswerThatWentLiveAbortsItUnlessTheCallCanAct) {
  vendor.play({after_filler(20, R"({"error":{"code":502}})")});
  EXPECT_EQ(call(sent_by(node)).flow, Progress::cut);
  EXPECT_EQ(call(sent_by(node, "", R"({"background":true})")).flow, Progress::spoiled);
}

TEST_F(Holding, ALateHeadStillWaitsForTheBodyBehindIt) {
  vendor.play(
      {events({R"({"choices":null})"}, 100ms).with("Content-Type", "application/json").after(7s), json(200, "good")});
  EXPECT_EQ(call(sent_by(node, "10")).body, "good");
}

TEST_F(Holding, FillerIsSilenceToOurOwnTimer) {
  configure("timeouts: {idle: 3s}");
  vendor.play({after_filler(20, "late"), json(200, "good")});
  EXPECT_EQ(call(sent_by(python)).body, "good");
}

TEST_F(Holding, ADuplicateHearsOfTheFillerToo) {
  vendor.play({after_filler(20, "{}")});
  Request keyed = sent_by(python, "4");
  keyed.headers.add("Idempotency-Key", "k");
  auto first = begin(keyed);
  EXPECT_EQ(call_with_read_timeout(keyed, 4s)["idempotent-replayed"], "true");
}

TEST_F(Holding, WholeDeliveryRetriesALateBreakUnseen) {
  configure("streams: {delivery: whole}, timeouts: {idle: 5s}");
  const std::string whole = chat_text("b") + chat_done();
  for (const Script& broken :
       {slow_stream(9, ""), slow_stream(9, "").then(Script::Ending::drop),
        slow_stream(9, "").then(Script::Ending::stall), slow_stream(9, data_event(R"({"error":{"code":500}})"))}) {
    vendor.play({broken, events({whole})});
    const Reply reply = call_with_read_timeout(sent_by(python, "8"), 8s);
    EXPECT_EQ(reply.body, whole);
    EXPECT_EQ(reply.flow, Progress::end);
  }
}

TEST_F(Holding, WholeDeliveryGoesLiveWhereTheClientCannotWait) {
  configure("streams: {delivery: whole}");
  vendor.play({slow_stream(100, chat_done())});
  EXPECT_EQ(call_and_leave(sent_by(node, "20"), 9900ms).status, 0);
  EXPECT_EQ(call_and_leave(sent_by(node, "20"), 10100ms).status, 200);
  EXPECT_EQ(call_and_leave(sent_by("codex"), 59s).status, 0);
  EXPECT_EQ(call_and_leave(sent_by("codex"), 61s).status, 200);
  EXPECT_EQ(call_and_leave(sent_by(python, "", R"({"background":true})"), 2s).status, 200);

  configure("streams: {delivery: whole}, timeouts: {client: 5m}");
  EXPECT_EQ(call_and_leave(sent_by("codex"), 99s).status, 0);
}

TEST_F(Holding, WholeDeliveryGoesLiveAtItsMemoryBound) {
  configure("streams: {delivery: whole}");
  vendor.play({events({chat_text(std::string(13 * mib, 'a'))}).then(Script::Ending::stall)});
  EXPECT_GT(call_and_leave(sent_by(python), 1s).body.size(), 13 * mib);
}

TEST_F(Holding, AStreamThatShowsContentIsNotHedged) {
  configure("streams: {delivery: whole}, hedge: {after: 2s}");
  vendor.play({slow_stream(9, chat_done())});
  EXPECT_EQ(call(sent_by(python))["backstop-attempts"], "1");
}

}  // namespace

}  // namespace backstop::test
