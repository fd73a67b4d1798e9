#pragma once

#include "policies/streams/stream_grammar.hpp"

namespace backstop {

/// Follows one event stream of a known dialect: what may be relayed, and how the stream stands.
class StreamInspector {
 public:
  explicit StreamInspector(const StreamGrammar& grammar, std::size_t choices = 1)
      : grammar_(&grammar), choices_(choices) {}

  /// Moves the whole events at the front of `unread` to `out`. Gives whether any was more than a ping.
  bool take_events(std::string& unread, std::string& out);

  /// At the end of the bytes: moves `unread` to `out` if it lacks only its blank line. Half an event stays.
  void take_last_event(std::string& unread, std::string& out);

  bool has_content() const { return has_content_; }
  bool saw_final_event() const { return saw_final_; }

  /// Whether the stream could end here with nothing missing.
  bool is_whole() const;

  /// Whether the stream is of another kind than its endpoint promised, so that only its framing can be judged.
  bool is_foreign() const { return saw_unknown_ && !saw_known_; }

  /// The first error that the vendor sent.
  const std::optional<StreamError>& error() const { return error_; }
  bool failed_before_content() const { return failed_before_content_; }

  const std::string& stop_reason() const { return state_.stop_reason; }

 private:
  EventKind read(const SseEvent& event);
  EventKind read_bare_json(std::string_view json);

  const StreamGrammar* grammar_;
  std::size_t choices_;  // that the request asked for
  SseFramer framer_;
  StreamState state_;
  std::optional<StreamError> error_;
  bool has_content_ = false;
  bool failed_before_content_ = false;
  bool saw_final_ = false;
  bool saw_known_ = false;
  bool saw_unknown_ = false;
};

}  // namespace backstop
