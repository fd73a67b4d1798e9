#include "policies/dialects/plain_answer.hpp"

#include <fmt/core.h>

#include "policies/dialects/answer_ends.hpp"
#include "policies/streams/grammars.hpp"
#include "policies/text/byte_size.hpp"
#include "policies/text/strings.hpp"

namespace backstop {
namespace {

/// What one pass over an answer finds.
struct Members {
  explicit Members(JsonView answer) {
    for (const auto& [key, value] : answer) {
      if (key == "object" && value.text() == "list") {
        usage.read(answer.member_near_an_end("usage"));
        break;  // embeddings: long, and with nothing else to find
      }
      read(key, value);
    }
    if (stop_reason.empty() && has_output) stop_reason = status;
  }

  void read(std::string_view key, JsonView value) {
    if (key == "choices") {
      has_null_choices = !value.is_array() && value.raw() == "null";
      for (const auto& choice : value) read_choice(choice.value);
    } else if (key == "candidates") {
      only_fumbles = value.is_set();
      for (const auto& candidate : value) read_candidate(candidate.value);
    } else if (key == "usage" || key == "usageMetadata") {
      usage.read(value);
    } else if (key.ends_with("eval_count")) {
      usage.read(key, value);
    } else if (key == "error") {
      if (reports_error(value)) error = value;
    } else if (key == "status") {
      status = value.text();
    } else if (key == "object" || key == "type") {
      is_error |= value.text() == "error";
    } else if (key == "stop_reason" || key == "done_reason") {
      note_finish(value.text());
    } else if (key == "incomplete_details" || key == "promptFeedback") {
      note_finish(value[key == "promptFeedback" ? "blockReason" : "reason"].text());
    } else if (key == "output" || key == "outputs" || key == "steps" || key == "data" || key == "text") {
      has_output = true;
    }
  }

  void read_choice(JsonView choice) {
    has_output = true;
    for (const auto& [key, value] : choice) {
      if (key == "finish_reason") note_finish(value.text());
      if (key == "error" && reports_error(value)) choice_error = value;
    }
  }

  void read_candidate(JsonView candidate) {
    const auto reason = candidate["finishReason"].text();
    note_finish(reason);
    has_output = true;
    only_fumbles = only_fumbles && is_fumbled(reason) && !candidate_has_output(candidate);
  }

  void note_finish(std::string_view reason) {
    if (stop_reason.empty()) stop_reason = reason;
    if (is_broken_off(reason)) broken_off_by = reason;
  }

  JsonView error;
  JsonView choice_error;
  UsageCounter usage;
  std::string_view status;
  std::string_view stop_reason;
  std::string_view broken_off_by;
  bool is_error = false;
  bool has_output = false;
  bool has_null_choices = false;
  bool only_fumbles = false;
};

/// Reading more than this would hold up a worker.
constexpr std::size_t longest_read_whole = 2 * mib;

/// Gives nothing if there is any sign of a failure.
std::optional<AnswerSummary> success_by_its_ends(std::string_view body) {
  AnswerEnds ends;
  ends.add(body);
  const Members first(JsonView(ends.start()));
  std::string_view stop_reason = first.stop_reason;
  for (const auto* key : {"finish_reason", "finishReason", "stop_reason", "done_reason"}) {
    if (const auto reason = ends.last(key).text(); !reason.empty()) stop_reason = reason;
  }
  const bool may_have_failed =
      first.is_error || reports_error(ends.last("error")) || is_broken_off(stop_reason) || first.status == "failed";
  if (may_have_failed) return std::nullopt;
  return AnswerSummary{.stop_reason = std::string(stop_reason), .usage = ends.usage()};
}

}  // namespace

AnswerSummary summarize_answer(std::string_view body, const Dialect& dialect) {
  const auto failed = [&](std::string_view code, std::string_view what) {
    return InnerError{dialect.error_body({502, code, fmt::format("Backstop: the upstream's 200 {}", what)})};
  };
  if (trim(body).empty()) return {{}, failed("empty_answer", "had a blank body")};

  if (auto summary = body.size() > longest_read_whole ? success_by_its_ends(body) : std::nullopt) return *summary;
  JsonView answer(body);
  if (answer.is_array() && answer.front()["error"].is_object()) answer = answer.front();
  const Members members(answer);

  AnswerSummary summary{.stop_reason = std::string(members.stop_reason), .usage = members.usage.usage()};
  if (members.error.is_object() || (members.error.exists() && !members.has_output) || members.is_error) {
    summary.error = {std::string(answer.raw())};
  } else if (members.choice_error.exists()) {
    summary.error = {as_error_body(members.choice_error)};
  } else if (!members.broken_off_by.empty()) {
    summary.error = {dialect.error_body(problem_of_finish(members.broken_off_by))};
  } else if (members.status == "failed") {
    summary.error = failed("response_failed", "said that it had failed");
  } else if (members.has_null_choices) {
    summary.error = failed("empty_answer", "had no choices");
  } else if (members.only_fumbles) {
    summary.error = {dialect.error_body(problem_of_finish(members.stop_reason)), InnerError::Form::fumbled};
  }
  return summary;
}

}  // namespace backstop
