#pragma once

#include <bitset>
#include <span>

#include "policies/dialects/inner_error.hpp"
#include "policies/dialects/usage.hpp"
#include "policies/framing/framer.hpp"
#include "policies/reasons.hpp"
#include "text/json_view.hpp"

namespace backstop {

/// Of an event's several parts, the one that is latest in this list decides.
enum class EventKind {
  ping,      // counts as silence
  preamble,  // holds no generated output
  content,
  final,
  error,
  unknown,  // no proof that the stream is of this dialect
};

/// What a grammar remembers between events.
struct StreamState {
  std::bitset<128> choices_begun;
  std::bitset<128> choices_finished;
  std::string stop_reason;
  std::optional<std::size_t> generation;  // a hash of its id
  bool has_second_generation = false;     // which a gateway that retries by itself may splice on
  bool saw_output = false;
  bool is_of_known_model = false;  // on an endpoint that serves many
  bool may_end_anywhere = false;   // since it is not
  bool awaits_usage = false;       // which comes after the final event
  UsageCounter usage;
  std::optional<InnerError> error;  // set by the event just read

  /// Notes one of several parallel answers. Output after a finish reason takes that reason back.
  void note_choice(JsonView index, std::string_view finish_reason, bool has_output);

  /// Notes the event that opens a generation. Some servers send it twice.
  void note_opening(JsonView id);

  EventKind fail(std::string body, InnerError::Form form = InnerError::Form::raises);
};

/// The JSON of an error answer, from the data of an error event, whatever that holds.
std::string error_body_of(std::string_view data);

/// How one kind of event stream is read, and how it is made to raise.
struct StreamGrammar {
  EventKind (*read)(const Event& event, StreamState& state);
  std::string (*own_error)(const Problem& problem);  // as the JSON of an error answer
  std::string_view error_name;                       // of the event that the SDKs raise on, where they need one
  MakeFramer framer = sse_framer;
  bool may_idle_when_done = false;                 // its servers may keep it open after its finish reasons
  std::span<const std::string_view> choices_keys;  // the ends of those that ask for several answers

  bool is_by_lines() const { return framer == line_framer; }
  bool is_binary() const { return framer == aws_event_framer; }

  /// The event for the error in the JSON of an error answer.
  std::string error_event(std::string_view body) const;
};

}  // namespace backstop
