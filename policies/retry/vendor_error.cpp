#include "policies/retry/vendor_error.hpp"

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

VendorError::VendorError(std::string_view body) {
  JsonView answer(without_byte_order_mark(body));
  if (answer.is_array()) answer = answer.front();  // as Google's streaming endpoints send it
  if (!answer.is_object()) {
    message = to_lower(body.substr(0, longest_plain_message));
    return;
  }

  fields = answer["error"].is_object() ? answer["error"] : answer["detail"].is_object() ? answer["detail"] : answer;
  for (const JsonView text : {fields["message"], fields["error"], fields["detail"]}) {
    if (message.empty()) message = to_lower(text.decoded());
  }

  std::vector<JsonView> labels{fields["code"],
                               fields["type"],
                               fields["status"],
                               fields["status_code"],
                               fields["details"]["error_code"],
                               fields["innererror"]["code"]};
  for (const JsonView info : details("ErrorInfo")) labels.push_back(info["reason"]);
  for (const JsonView label : labels) {
    if (label.label().empty()) continue;
    codes.push_back(to_lower(label.label()));
    const auto number = parse_number<int>(label.label());
    if (is_a_name(label.label()) && (name.empty() || parse_number<int>(name))) name = label.label();
    if (!status && number >= 400 && number < 600) status = number;
  }
}

std::vector<JsonView> VendorError::details(std::string_view type) const {
  std::vector<JsonView> found;
  for (const auto& detail : fields["details"]) {
    if (detail.value["@type"].text().ends_with(type)) found.push_back(detail.value);
  }
  return found;
}

}  // namespace backstop
