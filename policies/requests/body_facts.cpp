#include "policies/requests/body_facts.hpp"

#include <limits>

#include "policies/requests/model_name.hpp"
#include "policies/targets/fallback.hpp"
#include "policies/vendors/anthropic/chat_endpoint.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

std::size_t choices_asked_for(JsonView request) {
  JsonView count;
  for (const auto& [key, value] : request) {
    if (key == "n") count = value;
    if (key == "generationConfig") count = value["candidateCount"];
    if (key == "generation_config") count = value["candidate_count"];
  }
  return parse_number<std::size_t>(count.raw()).value_or(1);
}

std::optional<std::int64_t> output_limit_in(JsonView settings, bool may_nest = true) {
  constexpr std::string_view keys =
      "max_tokens,max_completion_tokens,max_output_tokens,maxOutputTokens,maxTokens,max_gen_len,num_predict";
  for (const auto& [key, value] : settings) {
    const bool nests = may_nest && lists_token("generationConfig,generation_config,inferenceConfig,options", key);
    const auto limit = nests ? output_limit_in(value, false) : lists_token(keys, key) ? value.integer() : std::nullopt;
    if (limit > 0) return std::min<std::int64_t>(*limit, std::numeric_limits<std::int32_t>::max());
  }
  return std::nullopt;
}

}  // namespace

void BodyFacts::read(Topic topic, std::string_view text) {
  const JsonView request(without_byte_order_mark(text));
  switch (topic) {
    case Topic::model:
      if (const auto name = model_in_body(text); model.empty() && !name.empty()) {
        model = name;
        model_place = {static_cast<std::size_t>(name.data() - text.data()), name.size()};
      }
      break;
    case Topic::stream:
      if (const JsonView stream = request["stream"]; stream.exists()) asks_for_stream = stream.raw() == "true";
      break;
    case Topic::choices:
      choices = std::max(choices, choices_asked_for(request));
      break;
    case Topic::output_limit:
      if (!output_limit) output_limit = output_limit_in(request);
      break;
    case Topic::tier:
      for (const auto& [key, value] : request) {
        const bool names_tier = (key == "service_tier" || key == "speed") && value.is_string();
        if (names_tier && !lists_token("auto,default,standard,standard_only", value.text()))
          tier ^= std::hash<std::string_view>()(value.text());
      }
      break;
    case Topic::reach:
      reach.read(request);
      break;
    case Topic::stored_objects:
      if (!stored_object) stored_object = stored_object_in(text);
      break;
    case Topic::ignored_feature:
      for (const auto& [key, value] : request) {
        const auto field = field_that_anthropic_ignores(key, value);
        if (!field.empty() && std::ranges::count(ignored_by_anthropic, field) == 0)
          ignored_by_anthropic.push_back(field);
      }
  }
}

}  // namespace backstop
