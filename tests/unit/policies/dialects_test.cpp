#include "policies/dialects/dialect.hpp"
#include "policies/dialects/model_name.hpp"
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
      {"generic", "/v1/chat/completions", false},
  };
  for (const auto& [vendor, path, inference] : cases) {
    EXPECT_EQ(find_dialect(vendor)->operation(path).inference, inference) << path;
  }
}

TEST(Dialects, EachFindsItsStopReason) {
  EXPECT_EQ(openai_dialect().stop_reason(JsonView(R"({"choices":[{"finish_reason":"length"}]})")), "length");
  EXPECT_EQ(
      openai_dialect().stop_reason(JsonView(R"({"output":[],"incomplete_details":{"reason":"max_output_tokens"}})")),
      "max_output_tokens");
  EXPECT_EQ(anthropic_dialect().stop_reason(JsonView(R"({"stop_reason":"tool_use"})")), "tool_use");
  EXPECT_EQ(gemini_dialect().stop_reason(JsonView(R"({"promptFeedback":{"blockReason":"SAFETY"}})")), "SAFETY");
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
