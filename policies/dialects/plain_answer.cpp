#include "policies/dialects/plain_answer.hpp"

#include <fmt/format.h>

#include "policies/vendors/grammars.hpp"
#include "text/byte_size.hpp"
#include "text/json_slicer.hpp"
#include "text/strings.hpp"

namespace backstop {
namespace {

InnerError no_answer(const Dialect& dialect, std::string_view code, std::string_view what) {
  return {dialect.error_body({502, code, fmt::format("Backstop: the upstream's 200 {}", what)})};
}

/// Other text may begin with a tag too, as XML and a model's <think> do.
bool is_web_page(std::string_view body) {
  return body.starts_with('<') &&
         mentions(body.substr(0, 1 * kib), {"<!doctype html", "<html", "<head>", "<body", "<title>", "<h1>"});
}

/// What one pass over an answer finds.
class Findings {
 public:
  /// Takes the answer, or one more slice of it. Gives its last member, if that was reached.
  JsonView read(JsonView answer) {
    JsonView last;
    for (const auto& [key, value] : answer) {
      if (key == "object" && value.text() == "list") {
        usage_.read(answer.member_near_an_end("usage"));
        return {};  // embeddings: long, and with nothing else to find
      }
      read_member(key, value);
      last = value;
    }
    const bool may_be_error = is_error_ || has_error_text_ || is_only_a_message();
    if (may_be_error && own_words_.empty()) own_words_ = answer.raw();
    return last;
  }

  AnswerSummary summary(const Dialect& dialect, bool is_half) const {
    return {stop_reason_.empty() && has_output_ ? status_ : stop_reason_, error(dialect, is_half), usage_.usage()};
  }

 private:
  void read_member(std::string_view key, JsonView value) {
    if (key == "choices") {
      has_null_choices_ = !value.is_array() && value.raw() == "null";
      for (const auto& choice : value) read_choice(choice.value);
    } else if (key == "candidates") {
      for (const auto& candidate : value) read_candidate(candidate.value);
    } else if (key == "usage" || key == "usageMetadata") {
      usage_.read(value);
    } else if (key.ends_with("eval_count")) {
      usage_.read(key, value);
    } else if (key == "error") {
      if (reports_error(value)) (value.is_object() ? is_error_ : has_error_text_) = true;
    } else if (key == "status") {
      status_ = value.text();
    } else if (key == "object" || key == "type") {
      is_error_ |= value.text() == "error";
    } else if (key == "stop_reason" || key == "stopReason" || key == "done_reason") {
      note_finish(value.text());
    } else if (key == "incomplete_details" || key == "promptFeedback") {
      note_finish(value[key == "promptFeedback" ? "blockReason" : "reason"].text());
    } else if (key == "output" || key == "outputs" || key == "steps" || key == "data" || key == "text" ||
               key == "results" || key == "images") {
      has_output_ |= value.is_array() || value.is_object() || value.is_string();
    } else if (key == "code") {
      has_code_ = true;
    } else if ((key == "message" || key == "msg") && value.is_string()) {
      has_message_ = true;
    } else if (!has_more_ && value.is_set()) {
      has_more_ = !lists_token("request_id,requestId,param,timestamp", key);
    }
  }

  void read_choice(JsonView choice) {
    has_output_ = true;
    for (const auto& [key, value] : choice) {
      if (key == "finish_reason") note_finish(value.text());
      if (key == "error" && reports_error(value)) choice_error_ = as_error_body(value);
    }
  }

  void read_candidate(JsonView candidate) {
    const auto reason = candidate["finishReason"].text();
    note_finish(reason);
    has_output_ = true;
    has_usable_candidate_ =
        has_usable_candidate_ || (!reason.empty() && !is_fumbled(reason)) || candidate_has_output(candidate);
  }

  void note_finish(std::string_view reason) {
    if (stop_reason_.empty()) stop_reason_ = reason;
    if (is_broken_off(reason)) broken_off_by_ = reason;
  }

  bool is_only_a_message() const { return has_code_ && has_message_ && !has_more_ && !has_output_; }

  std::optional<InnerError> error(const Dialect& dialect, bool is_half) const {
    if (is_half) return no_answer(dialect, "half_an_answer", "ended in the middle of its JSON");
    if (is_error_ || (has_error_text_ && !has_output_) || is_only_a_message()) return InnerError{own_words_};
    if (!choice_error_.empty()) return InnerError{choice_error_};
    if (!broken_off_by_.empty()) return InnerError{dialect.error_body(problem_of_finish(broken_off_by_))};
    if (status_ == "failed") return no_answer(dialect, "response_failed", "said that it had failed");
    if (has_null_choices_) return no_answer(dialect, "empty_answer", "had no choices");
    if (is_fumbled(stop_reason_) && !has_usable_candidate_)
      return InnerError{dialect.error_body(problem_of_finish(stop_reason_)), InnerError::Form::fumbled};
    return std::nullopt;
  }

  UsageCounter usage_;
  std::string own_words_;  // the answer, or the slice of it, that reports an error
  std::string choice_error_;
  std::string status_;
  std::string stop_reason_;
  std::string broken_off_by_;
  bool is_error_ = false;
  bool has_error_text_ = false;
  bool has_output_ = false;
  bool has_null_choices_ = false;
  bool has_usable_candidate_ = false;
  bool has_code_ = false;
  bool has_message_ = false;
  bool has_more_ = false;  // than a code, a message and what goes with an error
};

/// Whether a document stops before its closing bracket. If only that follows `last_member`, no search is needed.
bool is_half_a_document(std::string_view text, JsonView last_member) {
  const auto last = last_member.raw();
  if (!last.empty() && trim({last.end(), text.end()}) == "}") return false;
  const JsonView document(text);
  return (document.is_object() || document.is_array()) && document.raw().empty();
}

class PlainAnswerReader final : public AnswerReader {
 public:
  explicit PlainAnswerReader(const Dialect& dialect) : dialect_(dialect) {}

  void add(std::string_view piece) override {
    if (is_long()) return slicer_.add(piece);
    if (start_.empty()) piece = trim_start(piece);  // filler
    const auto kept = piece.substr(0, longest_read_whole - start_.size());
    start_ += kept;
    if (!is_long()) return;
    slicer_.add(start_);
    slicer_.add(piece.substr(kept.size()));
  }

  AnswerSummary summary() override {
    if (!is_long()) return summarize_answer(start_, dialect_);
    const auto start = trim(without_byte_order_mark(start_));
    if (is_web_page(start)) return summarize_answer(start, dialect_);
    return findings_.summary(dialect_, slicer_.is_inside());
  }

 private:
  static constexpr std::size_t longest_read_whole = 16 * kib;

  bool is_long() const { return start_.size() == longest_read_whole; }

  const Dialect& dialect_;
  std::string start_;
  Findings findings_;
  JsonSlicer slicer_{[this](std::string_view slice) { findings_.read(JsonView(slice)); },
                     [](std::string_view /*key*/, std::uint64_t /*start*/, TextPlace /*value*/) {}, longest_read_whole};
};

}  // namespace

AnswerSummary summarize_answer(std::string_view body, const Dialect& dialect) {
  body = trim(without_byte_order_mark(body));
  if (body.empty()) return {{}, no_answer(dialect, "empty_answer", "had a blank body")};
  if (is_web_page(body)) return {{}, no_answer(dialect, "web_page", "was a web page, and not a response")};

  JsonView answer(body);
  if (answer.is_array() && answer.front()["error"].is_object()) answer = answer.front();
  Findings findings;
  const JsonView last_member = findings.read(answer);
  return findings.summary(
      dialect, is_half_a_document(body, answer.is_object() && body.starts_with('{') ? last_member : JsonView()));
}

std::unique_ptr<AnswerReader> plain_answer_reader(const Dialect& dialect) {
  return std::make_unique<PlainAnswerReader>(dialect);
}

}  // namespace backstop
