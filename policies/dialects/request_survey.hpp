#pragma once

#include <string>

#include "policies/retry/side_effects.hpp"
#include "policies/text/json_slicer.hpp"

namespace backstop {

/// All that we ever ask of an inference request's body.
struct RequestFacts {
  std::string model;
  TextPlace model_place;  // of its name
  TextPlace messages;     // an array
  TextPlace container;
  TextPlace resumption;
  std::size_t choices = 1;
  bool has_messages = false;
  bool asks_for_stream = false;
  bool can_act = false;
  bool creates_thread = false;
  bool names_stored_object = false;
};

/// Finds those facts a piece at a time, for a body that is too large to look at whole.
class RequestSurvey {
 public:
  RequestSurvey();
  RequestSurvey(const RequestSurvey&) = delete;

  void add(std::string_view piece);
  RequestFacts facts() const;

 private:
  void read_slice(std::string_view slice);
  void note_member(std::string_view key, TextPlace value);
  void read_form(std::string_view piece);

  JsonSlicer slicer_;
  Reach reach_;
  RequestFacts facts_;
  std::uint64_t size_ = 0;
  bool is_form_ = false;
  bool messages_are_array_ = false;
  std::string form_tail_;
};

}  // namespace backstop
