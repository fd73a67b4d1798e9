#pragma once

#include <string>

#include "policies/reasons.hpp"
#include "text/json_view.hpp"

namespace backstop {

/// A failure that a vendor reported inside a 200.
struct InnerError {
  enum class Form {
    raises,   // the SDKs raise on it as it was sent
    silent,   // they would pass over it
    vague,    // silent, and with no details, which may still follow
    fumbled,  // the model made a malformed call and nothing else, which applications handle themselves
  };

  std::string body;  // as the JSON of an error answer
  Form form = Form::raises;
};

/// Whether a finish reason, in any dialect, says that the server gave up before the model was done.
bool is_broken_off(std::string_view finish_reason);
/// Whether it says that the model's output could not be used.
bool is_fumbled(std::string_view finish_reason);
/// Whether it says that the answer ran into its token limit.
bool is_token_limit(std::string_view finish_reason);

/// Whether an `error` member reports one. Some servers always send it, with every field empty.
bool reports_error(JsonView error);

/// The JSON of an error answer that holds this error object, or this message.
std::string as_error_body(JsonView error);
/// The error that such a finish reason stands for. Its code is the reason, and it points into it.
Problem problem_of_finish(std::string_view finish_reason);

}  // namespace backstop
