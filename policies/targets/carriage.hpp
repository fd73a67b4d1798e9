#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policies/dialects/dialect.hpp"
#include "policies/requests/request_survey.hpp"
#include "policies/route.hpp"

// We translate no dialect into another, but we do carry a call to where its own is served.

namespace backstop {

enum class Carriage { none, as_is, to_chat_endpoint, to_messages_endpoint, to_bedrock, to_vertex };

/// A call, as far as it matters to where it can go.
struct Errand {
  const Dialect& dialect;  // its route's
  const Operation& operation;
  std::string_view method;
  std::string_view path;
  std::string_view model;
};

Carriage carriage_to(const Target& target, const Dialect& dialect, std::string_view path);

/// The target's name for the call's model. Nothing if it does not serve it.
std::optional<std::string> model_at(const Target& target, const Errand& errand);

/// Why a target cannot take a call, in words that follow its name. Empty if it can.
std::string why_passed_over(const Target& target, const Errand& errand);

/// Where a call goes under the target's own path. `given` has the query too, and `model` is the target's.
std::string request_target_at(const Target& target, const Dialect& dialect, std::string_view given,
                              std::string_view model, bool streams);

/// The flags of a comma-separated list that the target is to get.
std::vector<std::string_view> betas_for(const Target& target, std::string_view flags);

/// Whether a body needs more than its model changed.
bool needs_edits(const Target& target, Carriage carriage);

/// `model` is empty if it is unchanged, and `betas` are those for the body, with commas between them.
std::vector<TextEdit> edits_for(const Target& target, Carriage carriage, const SurveyedBody& body,
                                std::string_view model, std::string_view betas);

/// The key of a target that would spare it this error. Empty if there is none.
std::string_view key_that_would_mend(std::string_view error_body);

}  // namespace backstop
