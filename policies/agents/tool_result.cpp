#include "policies/agents/tool_result.hpp"

#include <fmt/format.h>

#include <locale>

#include "text/json_view.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

constexpr std::size_t longest_detail = 500;

std::string advice(const ToolFailure& failure) {
  if (failure.unsafe_to_repeat) {
    return "It may have taken effect, so do not repeat it: check its result first, or tell the user.";
  }
  if (failure.reason == GaveUp::quota_exhausted) return "Its quota is spent, so do not call it again: tell the user.";
  if (failure.status == 401 || failure.status == 403)
    return "Access was refused, so do not call it again: tell the user.";
  if (failure.retry_after) {
    return fmt::format("It is busy: try again after {} seconds, or go on without it.",
                       seconds_rounded_up(*failure.retry_after));
  }
  if (failure.status < 500 && failure.status != 408 && failure.status != 429) {
    return "The same call would fail again: change its input, or go on without it.";
  }
  return "It is unavailable for now: try again later, or go on without it.";
}

/// The start of `bytes`, for as long as it is UTF-8.
std::string_view leading_text(std::string_view bytes) {
  const std::u8string start(bytes.begin(), bytes.begin() + std::min(bytes.size(), 4 * longest_detail));
  std::mbstate_t state{};
  const auto& utf8 = std::use_facet<std::codecvt<char32_t, char8_t, std::mbstate_t>>(std::locale::classic());
  return bytes.substr(0, utf8.length(state, start.data(), start.data() + start.size(), longest_detail));
}

/// The error's own words, ready to stand inside a JSON string.
std::string escaped_detail(std::string_view answer) {
  const JsonView json(answer);
  for (const JsonView message : {json["error"]["message"], json["message"], json["error"], json["detail"]}) {
    if (!message.text().empty() && message.text().size() <= longest_detail) return std::string(message.text());
  }
  const std::string quoted = json_quote(leading_text(trim(answer)));
  return quoted.substr(1, quoted.size() - 2);
}

}  // namespace

std::string tool_result_block(std::string_view tool_use_id, const ToolFailure& failure) {
  const std::string detail = escaped_detail(failure.answer);
  return fmt::format(
      R"({{"type":"tool_result","tool_use_id":{},"is_error":true,"content":"The tool call failed with HTTP {}. {}{}{}"}})",
      json_quote(printable(tool_use_id)), failure.status, advice(failure),
      detail.empty() ? "" : " The error was: ", detail);
}

}  // namespace backstop
