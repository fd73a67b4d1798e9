#pragma once

#include <string_view>

namespace backstop {

/// The model's name in a JSON or multipart request body, as a view into it. Empty if it names none.
std::string_view model_in_body(std::string_view body);

/// The same, in any part of a multipart form.
std::string_view model_in_form(std::string_view body);

}  // namespace backstop
