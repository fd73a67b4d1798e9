#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "policies/dialects/answer_ends.hpp"
#include "policies/dialects/answer_reader.hpp"
#include "policies/framing/framer.hpp"
#include "policies/streams/known_endings.hpp"
#include "text/json_nesting.hpp"

namespace backstop {

/// Reads along with a stream whose grammar we do not know. It is cut if it ends inside JSON, or without a closing event
/// that we know it to need. Whatever else it may be, such as audio, can end anywhere.
class GenericStream final : public AnswerReader {
 public:
  /// What it is, should it begin with JSON and not with events.
  enum class Json { unknown, lines, one_document };

  /// With `is_inference` its ends are searched for its usage, and for an error.
  GenericStream(Json json, bool is_inference);

  void add(std::string_view piece) override;
  AnswerSummary summary() override;

 private:
  enum class Form { undecided, events, lines, one_document, other };

  Form form_of(BodyStart start) const;
  std::unique_ptr<Framer> new_framer() const { return form_ == Form::lines ? line_framer() : sse_framer(); }
  void take_events();
  void skip_long_event();

  Json json_;
  Form form_ = Form::undecided;
  std::optional<AnswerEnds> ends_;
  std::string unread_;
  std::unique_ptr<Framer> framer_;  // of events or lines
  KnownEnding ending_;
  JsonNesting nesting_;  // of the document, or of what has been skipped of a long event
  bool is_in_long_event_ = false;
  bool long_event_is_json_ = false;
};

}  // namespace backstop
