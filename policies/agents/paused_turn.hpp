#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policies/requests/request_survey.hpp"

namespace backstop {

struct Continuation {
  std::vector<TextEdit> edits;
  bool names_container = false;  // so that it can act
};

/// What makes an Anthropic request go on from `paused`, the message so far. Nothing if either is malformed, or if it
/// would create a second thread. `container` is the text of the request's own.
std::optional<Continuation> continuation_of(const SurveyedBody& request, std::string_view container,
                                            std::string_view paused);

/// The `later` message, with the content of `earlier` in front of its own and the usage of both summed.
std::optional<std::string> join_messages(std::string_view earlier, std::string_view later);

}  // namespace backstop
