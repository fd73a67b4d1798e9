// A 200 that only looks whole fails, and is not kept for its key.

#include "tests/unit/pipeline/pipeline_test.hpp"

namespace backstop::test {
namespace {

using namespace wire;
using FalseSuccess = PipelineTest;

Script labelled(std::string type, const std::vector<std::string>& pieces, Duration gap = {}) {
  Script script = events(pieces, gap);
  script.headers = {{"Content-Type", std::move(type)}};
  return script;
}

Request with_key(const std::string& path, std::string_view body = "{}") {
  return post(path, body, {{"Idempotency-Key", path}});
}

TEST_F(FalseSuccess, A200WithNoAnswerIsRetried) {
  for (const std::string path :
       {"/openai/v1/chat/completions", "/openai/v1/embeddings", "/gemini/models/m:generateContent"}) {
    for (const Script& bad : {labelled("text/html", {"<html>"}),
                              labelled("text/plain", {R"({"code":1,"message":"busy"})"}), json(200, R"({"id":"a)")}) {
      vendor.play({bad, labelled("text/html", {R"({"id":"good"})"})});
      EXPECT_EQ(call(post(path)).body, R"({"id":"good"})") << path << bad.pieces.front().bytes;
    }
  }
}

TEST_F(FalseSuccess, ASideEffectsPageIsRelayed) {
  vendor.play({labelled("text/html", {"<html>"})});
  const Reply in_doubt = call(post(chat, R"({"tools":[{"type":"mcp"}]})"));
  EXPECT_EQ(in_doubt.body, "<html>");
  EXPECT_EQ(in_doubt["backstop-gave-up"], "not_repeatable");
}

TEST_F(FalseSuccess, ALargeAnswerThatFailedIsAbortedPastTheMemoryBound) {
  const std::string text(mib, 'x');
  std::vector<std::string> pieces(14, text);
  pieces.front() = R"({"choices":[{"message":{"content":")";
  pieces.back() = R"("},"finish_reason":"error"}]})";
  vendor.play({labelled("application/json", pieces), json(200, "good")});
  EXPECT_EQ(call(with_key(chat)).flow, Progress::cut);
  EXPECT_EQ(call(with_key(chat)).body, "good");
}

TEST_F(FalseSuccess, EventsLabelledAsJsonAreAStream) {
  vendor.play({labelled("application/json", {"da", chat_text("a").substr(2), chat_text("b")}, 1s)});
  EXPECT_EQ(call_and_leave(post(chat), 2500ms).body, chat_text("a"));
  EXPECT_THAT(call(post(chat)).body, HasSubstr("connection lost"));
}

TEST_F(FalseSuccess, ACutStreamOfAnotherGrammarIsAbortedUnchanged) {
  const std::vector<std::pair<std::string, Script>> cases{
      {"/gemini/v1beta/interactions", events({typed("interaction.created")})},
      {"/gemini/models/m:streamGenerateContent", json(200, "[{}")},
      {"/gemini/models/n:streamGenerateContent", json(200, "<html>")},
      {messages, events({chat_text("a")})},
      {chat, events({"<html>"})},
  };
  for (const auto& [path, script] : cases) {
    vendor.play({script, json(200, "{}")});
    const Reply reply = call(with_key(path));
    EXPECT_EQ(reply.flow, Progress::cut) << path;
    EXPECT_EQ(reply.body, script.pieces.front().bytes);
    EXPECT_EQ(call(with_key(path)).body, "{}");
  }
}

TEST_F(FalseSuccess, WhatOnlyResemblesAFailurePasses) {
  const std::string no_id = typed("message_start", R"("message":{})");
  const std::vector<std::pair<std::string, Script>> cases{
      {"/openai/v1/audio/transcriptions", labelled("text/html", {"<speak>"})},
      {"/openai/v1/audio/transcriptions", json(200, "<|en|> hello")},
      {"/anthropic/models/m:rawPredict", labelled("application/xml", {"<answer/>"})},
      {chat, labelled("text/plain", {"<think>so"})},
      {"/openai/v1/rerank", json(200, R"({"code":200,"msg":"success","results":[]})")},
      {messages, events({message_start() + no_id + typed("message_stop")})},
  };
  for (const auto& [path, script] : cases) {
    vendor.play({script, json(400)});
    const Reply reply = call(post(path));
    EXPECT_EQ(reply.body, script.pieces.front().bytes);
    EXPECT_EQ(reply.flow, Progress::end) << reply.body;
  }
}

TEST_F(FalseSuccess, AStreamWithNoAnswerIsRetried) {
  const std::vector<std::pair<std::string, Script>> cases{
      {"/openai/v1/images/generations", events({})},
      {"/openai/v1/audio/transcriptions", events({})},
      {"/gemini/models/m:streamGenerateContent", json(200, "")},
      {"/openai/v1/audio/speech", labelled("text/html", {"<html>"})},
      {chat, events({data_event(R"({"code":500,"message":"busy"})")})},
  };
  for (const auto& [path, script] : cases) {
    vendor.play({script, json(200, "[{}]")});
    EXPECT_EQ(call(post(path)).body, "[{}]") << path;
  }
  vendor.play({labelled("text/plain", {}), json(400)});
  EXPECT_EQ(call(post("/openai/v1/audio/transcriptions")).status, 200);
}

}  // namespace
}  // namespace backstop::test
