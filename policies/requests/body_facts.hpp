#pragma once

#include <string>
#include <vector>

#include "policies/requests/side_effects.hpp"
#include "policies/targets/fallback.hpp"
#include "text/text_edit.hpp"

namespace backstop {

/// All that we ever ask of an inference request's body.
struct BodyFacts {
  /// The parts that can be read by themselves.
  enum class Topic { model, stream, choices, output_limit, tier, reach, stored_objects, ignored_feature };
  static constexpr std::array topics{Topic::model, Topic::stream, Topic::choices,        Topic::output_limit,
                                     Topic::tier,  Topic::reach,  Topic::stored_objects, Topic::ignored_feature};

  /// Takes the body, or one more slice of it.
  void read(Topic topic, std::string_view text);

  std::string model;
  TextPlace model_place;  // of its name
  bool asks_for_stream = false;
  std::size_t choices = 1;
  std::optional<std::int64_t> output_limit;  // in tokens, of each choice
  std::size_t tier = 0;                      // a hash, unless it is the usual one
  Reach reach;
  std::optional<StoredObject> stored_object;           // the first that it names
  std::vector<std::string_view> ignored_by_anthropic;  // the fields of a chat request that use such a feature
};

}  // namespace backstop
