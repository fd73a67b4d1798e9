#include "policies/requests/model_name.hpp"

#include <cstring>

#include "text/json_view.hpp"
#include "text/strings.hpp"

namespace backstop {

std::string_view model_in_form(std::string_view body) {
  constexpr std::string_view opening = "form-data; name=\"model\"\r\n\r\n";
  const auto* found = static_cast<const char*>(::memmem(body.data(), body.size(), opening.data(), opening.size()));
  return found == nullptr ? std::string_view{} : before(body.substr(found - body.data() + opening.size()), '\r');
}

std::string_view model_in_body(std::string_view body) {
  // The Python SDKs put the model after the messages, which are nearly all of a body.
  return body.starts_with("--") ? model_in_form(body) : JsonView(body).member_near_an_end("model").text();
}

}  // namespace backstop
