#include "policies/requests/request_survey.hpp"

#include "policies/requests/model_name.hpp"

namespace backstop {

RequestSurvey::RequestSurvey()
    : slicer_([this](std::string_view slice) { read_slice(slice); },
              [this](std::string_view key, std::uint64_t start, TextPlace value) { note_member(key, start, value); }) {}

void RequestSurvey::add(std::string_view piece) {
  if (size_ == 0) is_form_ = piece.starts_with('-');
  is_form_ ? read_form(piece) : slicer_.add(piece);
  size_ += piece.size();
}

SurveyedBody RequestSurvey::facts() const {
  SurveyedBody facts = facts_;
  if (slicer_.is_lost()) facts.reach.miss_a_part();
  if (!facts.model.empty()) facts.model_place = model_place_;
  if (!messages_are_array_) facts.messages = {};
  return facts;
}

void RequestSurvey::read_slice(std::string_view slice) {
  for (const BodyFacts::Topic topic : BodyFacts::topics) facts_.read(topic, slice);
  for (const auto& [key, value] : JsonView(slice)) {
    if (key == "thread") facts_.creates_thread |= value["type"].text() == "create";
    if (key == "messages") messages_are_array_ = value.is_array();
    if (key == "messages") facts_.has_messages |= value.is_set();
  }
}

void RequestSurvey::note_member(std::string_view key, std::uint64_t start, TextPlace value) {
  constexpr std::size_t most_members = 256;
  if (facts_.members.size() < most_members) facts_.members.push_back({std::string(key), start, value});
  if (key == "model" && model_place_.offset == 0 && value.length >= 2)
    model_place_ = {value.offset + 1, value.length - 2};
  if (key == "messages") facts_.messages = value;
  if (key == "container") facts_.container = value;
  if (key == "resumption") facts_.resumption = value;
}

void RequestSurvey::read_form(std::string_view piece) {
  constexpr std::size_t longest_field = 512;
  if (!facts_.model.empty()) return;
  const std::uint64_t start = size_ - form_tail_.size();
  const std::string_view text = form_tail_.append(piece);
  if (const auto name = model_in_form(text); !name.empty() && name.end() != text.end()) {
    facts_.model = name;
    model_place_ = {start + (name.data() - text.data()), name.size()};
  }
  form_tail_.erase(0, text.size() - std::min(text.size(), longest_field));
}

}  // namespace backstop
