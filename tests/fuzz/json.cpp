// Looking into any bytes as JSON stays inside them, and ends.
#include "policies/agents/paused_turn.hpp"
#include "policies/agents/tool_result.hpp"
#include "policies/dialects/dialect.hpp"
#include "policies/dialects/plain_answer.hpp"
#include "policies/requests/model_name.hpp"
#include "policies/requests/side_effects.hpp"
#include "policies/targets/fallback.hpp"
#include "tests/fuzz/fuzz.hpp"
#include "text/strings.hpp"

namespace backstop::test {
namespace {

void walk(JsonView value, std::string_view document, int depth) {
  for (const auto part : {value.raw(), value.text()}) require(part.empty() || splice(document, part, part) == document);
  if (depth == 0) return;
  for (const auto& item : value) walk(item.value, document, depth - 1);
}

std::string slices_of(std::string_view input, std::size_t piece_size) {
  std::string all;
  JsonSlicer slicer([&](std::string_view slice) { all += slice; },
                    [&](std::string_view key, std::uint64_t /*start*/, TextPlace /*value*/) { all += key; }, 8);
  for (std::size_t at = 0; at < input.size(); at += piece_size) slicer.add(input.substr(at, piece_size));
  return all;
}

}  // namespace

void fuzz(std::string_view input) {
  const JsonView json(input);
  walk(json, input, 6);
  can_act(json);
  stored_object_in(input).has_value();
  require(contains(input, summarize_answer(input, openai_dialect()).stop_reason));
  require(contains(input, model_in_body(input)));
  RequestSurvey survey;
  survey.add(before(input, '\n'));
  const SurveyedBody facts = survey.facts();
  for (const TextPlace place : {facts.model_place, facts.messages, facts.container})
    require(place.end() <= input.size());
  continuation_of(facts, input.substr(facts.container.offset, facts.container.length), after(input, '\n'));
  require(slices_of(input, 1) == slices_of(input, input.size()));
  join_messages(before(input, '\n'), after(input, '\n'));

  const std::string quoted = json_quote(input);
  require(JsonView(quoted).raw() == quoted);
  const std::string block = tool_result_block(input, {.status = 500, .answer = input});
  require(JsonView(block).raw() == block);
}

}  // namespace backstop::test
