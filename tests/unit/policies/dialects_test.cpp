#include <fmt/format.h>
#include <fmt/ranges.h>

#include "policies/dialects/dialect.hpp"
#include "policies/dialects/plain_answer.hpp"
#include "policies/requests/model_name.hpp"
#include "tests/unit/checks.hpp"

namespace backstop::test {
namespace {

TEST(Dialects, OnlyKnownInferenceIsRepeatable) {
  const std::vector<std::tuple<std::string_view, std::string_view, bool>> cases{
      {"openai", "/v1/chat/completions", true},
      {"openai", "/openai/deployments/gpt/embeddings", true},
      {"openai", "/v1/batches", false},
      {"openai", "/v1/surveys/7/responses", false},
      {"openai", "/openai/responses", true},
      {"openai", "/openai/deployments/gpt/completions", true},
      {"openai", "/v1/responses/resp_1/cancel", false},
      {"anthropic", "/v1/messages", true},
      {"anthropic", "/v1/messages/batches", false},
      {"anthropic", "/v1/sessions/s/messages", false},
      {"gemini", "/v1/projects/p/locations/l/publishers/google/models/m:generateContent", true},
      {"gemini", "/v1beta/models/m:batchGenerateContent", false},
      {"openai", "/v1/messages", true},
      {"anthropic", "/api/chat", true},
      {"gemini", "/v1beta/openai/embeddings", true},
      {"gemini", "/v1beta/interactions", true},
      {"gemini", "/v1beta/interactions/i/cancel", false},
      {"generic", "/v1/chat/completions", false},
  };
  for (const auto& [vendor, path, inference] : cases) {
    EXPECT_EQ(operation_of(*find_dialect(vendor), path).is_inference(), inference) << path;
  }
}

TEST(PlainAnswer, GivesItsStopReasonInAnyDialect) {
  const std::map<std::string_view, std::string_view> reasons{
      {R"({"choices":[{"finish_reason":"length"}]})", "length"},
      {R"({"status":"incomplete","output":[],"incomplete_details":{"reason":"max_output_tokens"}})",
       "max_output_tokens"},
      {R"({"status":"completed","error":null,"output":[]})", "completed"},
      {R"({"content":[],"stop_reason":"refusal"})", "refusal"},
      {R"({"promptFeedback":{"blockReason":"SAFETY"}})", "SAFETY"},
      {R"({"done":true,"done_reason":"stop"})", "stop"},
      {R"({"candidates":[{"content":{"parts":[{"text":"a"}]},"finishReason":"MALFORMED_FUNCTION_CALL"}]})",
       "MALFORMED_FUNCTION_CALL"},
      {R"({"choices":[],"error":{"code":0,"message":""}})", ""},
      {R"({"text":"speech","error":"low volume"})", ""},
      {R"({"output":[{"type":"mcp_call","status":"failed","error":{"code":500}}]})", ""},
      {R"({"code":0,"message":"ok","data":[1]})", ""},
      {R"({"code":0,"message":"ok","result":"a"})", ""},
      {R"({"request_id":"r"})", ""},
      {R"({"logprob":-Infinity,"stop_reason":"end_turn"})", "end_turn"},
      {"some text", ""},
  };
  for (const auto& [body, reason] : reasons) {
    const AnswerSummary summary = summarize_answer(body, openai_dialect());
    EXPECT_EQ(summary.stop_reason, reason) << body;
    EXPECT_FALSE(summary.error) << body;
  }
}

TEST(PlainAnswer, AFailureInsideKeepsTheVendorsOwnWords) {
  const std::map<std::string_view, std::string> failures{
      {R"({"error":{"code":"own"}})", "own"},
      {R"([{"error":{"code":"own"}}])", "own"},
      {R"({"error":"own"})", "own"},
      {R"({"object":"error","message":"own"})", "own"},
      {R"({"choices":[{},{"finish_reason":"error","error":{"code":"own"}}]})", R"({"error":{"code":"own"}})"},
      {R"({"choices":[{"finish_reason":"network_error"}]})", "network_error"},
      {R"({"status":"failed","error":null})", "response_failed"},
      {R"({"choices":null})", "no choices"},
      {"\n \n", "blank body"},
      {"<html>", "web page"},
      {R"({"choices":[{"message":{}})", "middle of its JSON"},
      {R"({"object":"list","data":[{"index":0})", "middle of its JSON"},
      {R"({"code":"own","message":"m","data":null,"success":false})", "own"},
      {R"({"candidates":[{"content":{},"finishReason":"MALFORMED_FUNCTION_CALL"}]})", "MALFORMED_FUNCTION_CALL"},
  };
  for (const auto& [body, words] : failures) {
    EXPECT_THAT(summarize_answer(body, openai_dialect()).error.value_or(InnerError{}).body, HasSubstr(words)) << body;
  }
}

TEST(PlainAnswer, OfAnySizeIsReadToTheSameSummary) {
  const std::string text(100'000, 'x');
  const std::string numbers = fmt::format("[{}]", fmt::join(std::vector(20'000, 1), ","));
  const auto choice = [&](std::string_view reason) {
    return fmt::format(R"({{"message":{{"content":"{}"}},"logprobs":{},"finish_reason":"{}"}})", text, numbers, reason);
  };
  const auto answer = [&](std::string_view reason) {
    return fmt::format(R"({{"choices":[{},{},{}],"usage":{{"prompt_tokens":3}}}})", choice("stop"), choice(reason),
                       choice("stop"));
  };
  const std::vector<std::pair<std::string, bool>> cases{{answer("length"), false},
                                                        {answer("error"), true},
                                                        {answer("stop").substr(0, 200'000), true},
                                                        {"<html>" + text, true},
                                                        {text, false}};
  for (const auto& [body, has_failed] : cases) {
    const auto reader = plain_answer_reader(openai_dialect());
    for (std::size_t at = 0; at < body.size(); at += 7001) reader->add(std::string_view(body).substr(at, 7001));
    const AnswerSummary at_once = summarize_answer(body, openai_dialect());
    EXPECT_EQ(at_once.error.has_value(), has_failed);
    EXPECT_EQ(reader->summary().error.has_value(), has_failed);
    EXPECT_EQ(reader->summary().usage, at_once.usage);
  }
}

TEST(Dialects, AMessageStaysTextInEveryErrorBody) {
  for (const Dialect* dialect : all_dialects()) {
    const std::string body = dialect->error_body({504, "deadline", "a \"b\"\n"});
    EXPECT_EQ(JsonView(body)["error"]["message"].text(), R"(a \"b\"\u000a)") << dialect->name();
  }
}

TEST(JsonView, GivesOriginalBytesAndSkipsWhatOnlyLooksLikeAKey) {
  const JsonView json(R"( {"a":"\\", "b" : {"t":1,"s":"}\"t\":2"}, "t": 0.70 } )");
  EXPECT_EQ(json["t"].raw(), "0.70");
  EXPECT_EQ(json["b"]["t"].integer(), 1);
  EXPECT_FALSE(JsonView(R"({"a":"never closed)")["b"].exists());
}

TEST(ModelName, IsTheBodysOwnWhereverItStands) {
  for (const auto* body :
       {R"({"model":"m","a":1})", R"({"a":[1], "model": "m", "b":{"c":"}"}} )", R"({"a":1,"model" :"m"})",
        R"({"a":1,"model":"m","b":{"model":"inner"}})", R"({"a":1,"model":"m","b\"model":"x"})",
        "--b\r\nContent-Disposition: form-data; name=\"model\"\r\n\r\nm\r\n--b--"}) {
    EXPECT_EQ(model_in_body(body), "m") << body;
  }
  EXPECT_EQ(model_in_body(R"({"a":{"model":"inner"}})"), "");
}

}  // namespace
}  // namespace backstop::test
