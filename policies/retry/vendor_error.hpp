#pragma once

#include <string>
#include <vector>

#include "text/json_view.hpp"

namespace backstop {

/// A vendor's error, taken out of whichever shape it came in. It points into the body that it was read from.
struct VendorError {
  /// AWS gives the `type` in a header.
  explicit VendorError(std::string_view body, std::string_view type = {});

  /// `pattern` is in lower case, with * for any run of characters.
  bool has_code(std::string_view pattern) const;

  /// The details of one of Google's types, such as RetryInfo.
  std::vector<JsonView> details(std::string_view type) const;

  JsonView fields;
  std::vector<std::string> codes;  // its code, type and status name, and those in its details, in lower case
  std::string name;                // the most exact of those, as it is written, and fit for a log
  std::string words;               // its message; of a body that is not JSON, its start
  std::string message;             // the same in lower case
  std::optional<int> status;       // that it gives for itself
};

}  // namespace backstop
