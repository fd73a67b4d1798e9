#include "policies/dialects/request_survey.hpp"

#include "policies/dialects/dialect.hpp"
#include "policies/dialects/model_name.hpp"
#include "policies/retry/fallback.hpp"

namespace backstop {

RequestSurvey::RequestSurvey()
    : slicer_([this](std::string_view slice) { read_slice(slice); },
              [this](std::string_view key, TextPlace value) { note_member(key, value); }) {}

void RequestSurvey::add(std::string_view piece) {
  if (size_ == 0) is_form_ = piece.starts_with('-');
  is_form_ ? read_form(piece) : slicer_.add(piece);
  size_ += piece.size();
}

RequestFacts RequestSurvey::facts() const {
  RequestFacts facts = facts_;
  // What we could not read may hold anything.
  facts.can_act = reach_.can_act() || slicer_.is_lost();
  if (facts.model.empty()) facts.model_place = {};
  if (!messages_are_array_) facts.messages = {};
  return facts;
}

void RequestSurvey::read_slice(std::string_view slice) {
  const JsonView request(slice);
  for (const auto& [key, value] : request) {
    if (key == "model" && facts_.model.empty()) facts_.model = value.text();
    if (key == "thread") facts_.creates_thread |= value["type"].text() == "create";
    if (key == "stream") facts_.asks_for_stream = value.raw() == "true";
    if (key == "messages") messages_are_array_ = value.is_array();
    if (key == "messages") facts_.has_messages |= value.is_set();
  }
  reach_.read(request);
  facts_.choices = std::max(facts_.choices, choices_asked_for(request));
  facts_.names_stored_object = facts_.names_stored_object || names_stored_object(slice);
}

void RequestSurvey::note_member(std::string_view key, TextPlace value) {
  if (key == "model" && facts_.model_place.offset == 0 && value.length >= 2)
    facts_.model_place = {value.offset + 1, value.length - 2};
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
    facts_.model_place = {start + (name.data() - text.data()), name.size()};
  }
  form_tail_.erase(0, text.size() - std::min(text.size(), longest_field));
}

}  // namespace backstop
