#include "policies/requests/request_survey.hpp"

#include "tests/unit/checks.hpp"

namespace backstop::test {
namespace {

SurveyedBody facts_of(std::string_view body, std::size_t piece_size) {
  RequestSurvey survey;
  for (std::size_t at = 0; at < body.size(); at += piece_size) survey.add(body.substr(at, piece_size));
  return survey.facts();
}

/// Array elements that fill several slices.
std::string many_items() {
  std::string items;
  while (items.size() < 200'000) items += R"({"role": "user", "content": "say \"file_id\": \"f\" \\"}, )";
  return items;
}

TEST(JsonSlicer, EachValueKeepsItsPath) {
  std::vector<std::string> slices;
  JsonSlicer slicer([&](std::string_view slice) { slices.emplace_back(slice); }, [](auto... /*member*/) {}, 1);
  slicer.add(R"({"a": [1, {"b": "x,}", "c": []}], "d": null})");
  EXPECT_THAT(slices, ElementsAre(R"({"a":[1]})", R"({"a":[{"b":"x,}"}]})", R"({"a":[{"c":[]}]})", R"({"d":null})"));
}

TEST(RequestSurvey, FindsWhatStandsAfterALongPromptInPiecesOfAnySize) {
  const std::string image = "\"" + std::string(511, 'A') + "\\\\" + std::string(9999, 'A') + "\"";
  const std::string messages = "[" + many_items() + image + "]";
  const std::string body = "\xEF\xBB\xBF{\"messages\": " + messages + R"( , "model": "big", "n": 3, "stream": true})";
  for (const std::size_t piece_size : {1, 7, 65536}) {
    const SurveyedBody facts = facts_of(body, piece_size);
    EXPECT_EQ(facts.model, "big");
    EXPECT_EQ(body.substr(facts.model_place.offset, facts.model_place.length), "big");
    EXPECT_TRUE(body.substr(facts.messages.offset, facts.messages.length) == messages);
    EXPECT_EQ(facts.choices, 3U);
    EXPECT_TRUE(facts.asks_for_stream);
    EXPECT_FALSE(facts.reach.can_act() || facts.stored_object.has_value());
  }
}

TEST(RequestSurvey, JoinsWhatLiesInDifferentSlices) {
  const std::string input = R"({"input": [{"container_id": "c"}, )" + many_items() + "1]";
  EXPECT_FALSE(facts_of(input + "}", 4096).reach.can_act());
  EXPECT_TRUE(facts_of(input + R"(, "tools": [{"container": {"type": "auto"}}]})", 4096).reach.can_act());
  EXPECT_TRUE(facts_of(R"({"input": [)" + many_items() + R"({"file_id": "f"}]})", 4096).stored_object.has_value());
}

TEST(RequestSurvey, WhatIsTooDeepToReadMayAct) {
  EXPECT_TRUE(facts_of("{\"a\":" + std::string(999, '['), 64).reach.can_act());
}

TEST(RequestSurvey, FindsAFormsModelAcrossPieces) {
  const std::string body = "--b\r\n" + std::string(5000, 'x') + "form-data; name=\"model\"\r\n\r\nwhisper\r\n--b--";
  const SurveyedBody facts = facts_of(body, 3);
  EXPECT_EQ(body.substr(facts.model_place.offset, facts.model_place.length), "whisper");
}

}  // namespace
}  // namespace backstop::test
