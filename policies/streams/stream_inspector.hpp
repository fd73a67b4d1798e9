#pragma once

#include "policies/dialects/answer_reader.hpp"
#include "policies/streams/stream_grammar.hpp"

namespace backstop {

/// Follows one event stream of a known dialect: what may be relayed, and how the stream stands.
class StreamInspector {
 public:
  explicit StreamInspector(const StreamGrammar& grammar, std::size_t choices = 1)
      : grammar_(&grammar), choices_(choices) {}

  /// Moves the whole events at the front of `unread` to `out`. Gives whether any was more than filler.
  /// A vendor's error that the SDKs would pass over is followed by one that they raise on.
  bool take_events(std::string& unread, std::string& out);

  /// At the end of the bytes: moves `unread` to `out` if it lacks only its blank line. Half an event stays.
  void take_last_event(std::string& unread, std::string& out);

  /// Makes sure that the SDKs raise on the vendor's error, if it sent one.
  void raise_error(std::string& out);

  bool has_content() const { return has_content_; }
  bool saw_final_event() const { return saw_final_; }

  /// Whether it may still have its usage to give, after that event.
  bool awaits_usage() const { return state_.awaits_usage; }

  /// What has made the rest of the stream worthless. None of that is relayed, and the stream counts as cut there.
  std::optional<Cause> break_inside() const {
    if (is_corrupt_) return Cause::bad_response;
    return state_.has_second_generation ? std::optional{Cause::second_generation} : std::nullopt;
  }

  /// Whether the stream could end here with nothing missing, errors aside.
  bool is_whole() const;

  /// Whether the stream is of another kind than its endpoint promised, so that only its framing can be judged.
  bool is_foreign() const { return form_ == Form::other || (saw_unknown_ && !saw_known_); }

  /// The first error that the vendor sent.
  const std::optional<InnerError>& error() const { return error_; }
  bool failed_before_content() const { return failed_before_content_; }

  std::optional<Usage> usage() const { return state_.usage.usage(); }
  const std::string& stop_reason() const { return state_.stop_reason; }
  AnswerSummary summary() const { return {stop_reason(), error_, usage()}; }

 private:
  enum class Form { undecided, expected, other };

  Form form_of(std::string_view start) const;
  EventKind take(Event event, std::string_view bytes, std::string& out);
  void note(EventKind kind);

  const StreamGrammar* grammar_;
  std::size_t choices_;  // that the request asked for
  std::unique_ptr<Framer> framer_ = grammar_->framer();
  StreamState state_;
  std::optional<InnerError> error_;
  Form form_ = Form::undecided;  // of its first bytes
  bool has_content_ = false;
  bool failed_before_content_ = false;
  bool saw_final_ = false;
  bool saw_known_ = false;
  bool saw_unknown_ = false;
  bool is_corrupt_ = false;
};

/// Reads a stream by its grammar, only for its summary.
std::unique_ptr<AnswerReader> event_reader(const StreamGrammar& grammar);

}  // namespace backstop
