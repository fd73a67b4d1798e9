#include "policies/retry/vendor_error.hpp"

#include "policies/route.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

constexpr std::size_t longest_plain_message = 4096;

/// Some servers put a sentence where a code belongs, and that may quote the prompt.
bool is_a_name(std::string_view label) {
  const auto fits = [](char c) { return is_letter(c) || is_digit(c) || contains("_-.", {&c, 1}); };
  return label.size() <= 64 && std::ranges::all_of(label, fits);
}

}  // namespace

VendorError::VendorError(std::string_view body, std::string_view type) {
  JsonView answer(without_byte_order_mark(body));
  if (answer.is_array()) answer = answer.front();  // as Google's streaming endpoints send it
  if (answer.is_object()) {
    fields = answer["error"].is_object() ? answer["error"] : answer["detail"].is_object() ? answer["detail"] : answer;
  } else {
    words = body.substr(0, longest_plain_message);
  }
  for (const auto* key : {"message", "Message", "originalMessage", "error", "detail"}) {
    if (words.empty()) words = fields[key].decoded();
  }
  message = to_lower(words);

  type = before(type.empty() ? answer["__type"].text() : type, ':');
  std::vector labels{type.substr(type.rfind('#') + 1)};
  for (const JsonView label : {fields["code"], fields["type"], fields["status"], fields["status_code"],
                               fields["details"]["error_code"], fields["innererror"]["code"]})
    labels.push_back(label.label());
  for (const JsonView info : details("ErrorInfo")) labels.push_back(info["reason"].label());
  for (const std::string_view label : labels) {
    if (label.empty()) continue;
    codes.push_back(to_lower(label));
    const auto number = parse_number<int>(label);
    if (is_a_name(label) && (name.empty() || parse_number<int>(name))) name = label;
    if (!status && number >= 400 && number < 600) status = number;
  }
}

bool VendorError::has_code(std::string_view pattern) const {
  return std::ranges::any_of(codes, [&](const std::string& code) { return matches_glob(pattern, code); });
}

std::vector<JsonView> VendorError::details(std::string_view type) const {
  std::vector<JsonView> found;
  for (const auto& detail : fields["details"]) {
    if (detail.value["@type"].text().ends_with(type)) found.push_back(detail.value);
  }
  return found;
}

}  // namespace backstop
