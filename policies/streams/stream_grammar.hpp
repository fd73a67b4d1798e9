#pragma once

#include <bitset>

#include "policies/reasons.hpp"
#include "policies/streams/sse_framer.hpp"
#include "policies/text/json_view.hpp"

namespace backstop {

enum class EventKind {
  ping,      // counts as silence
  preamble,  // holds no generated output
  content,
  final,
  error,
  unknown,  // relayed like content, but no proof that the stream is of this dialect
};

/// An error that a vendor sent inside a 200.
struct StreamError {
  int status = 500;             // what it counts as
  std::string body;             // as the JSON of an error answer
  bool names_overload = false;  // in so many words, which vouches that the vendor did nothing
  bool raises = true;           // whether the SDKs raise on the event as it was sent
};

/// What a grammar remembers between events.
struct StreamState {
  std::bitset<128> choices_begun;
  std::bitset<128> choices_finished;
  std::string stop_reason;
  std::optional<StreamError> error;  // set by the event just read

  /// Notes one of several parallel answers. `finish_reason` is empty while it goes on.
  void note_choice(JsonView index, std::string_view finish_reason);

  /// Notes an error event, whose details are in `details`.
  EventKind fail(JsonView details, std::string body, bool raises = true);
};

/// How one kind of event stream is read, and how it is made to raise.
struct StreamGrammar {
  EventKind (*read)(const SseEvent& event, StreamState& state);
  std::string (*error_event)(const Problem& problem);
};

}  // namespace backstop
