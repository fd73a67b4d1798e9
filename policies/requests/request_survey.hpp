#pragma once

#include <string>
#include <vector>

#include "policies/requests/body_facts.hpp"
#include "text/json_slicer.hpp"

namespace backstop {

struct MemberPlace {
  std::string key;
  std::uint64_t start = 0;
  TextPlace value;
};

/// A body's facts, and what it takes to edit it or to continue its conversation.
struct SurveyedBody : BodyFacts {
  std::vector<MemberPlace> members;  // the first few hundred
  TextPlace messages;                // an array
  TextPlace container;
  TextPlace resumption;
  bool has_messages = false;
  bool creates_thread = false;
};

/// Finds those facts a piece at a time, for a body that is too large to look at whole.
class RequestSurvey {
 public:
  RequestSurvey();
  RequestSurvey(const RequestSurvey&) = delete;

  void add(std::string_view piece);
  SurveyedBody facts() const;

 private:
  void read_slice(std::string_view slice);
  void note_member(std::string_view key, std::uint64_t start, TextPlace value);
  void read_form(std::string_view piece);

  JsonSlicer slicer_;
  TextPlace model_place_;  // in the body, and not in its slice
  SurveyedBody facts_;
  std::uint64_t size_ = 0;
  bool is_form_ = false;
  bool messages_are_array_ = false;
  std::string form_tail_;
};

}  // namespace backstop
