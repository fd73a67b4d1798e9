#include "policies/stream_inspector.hpp"

#include <utility>

#include "policies/text.hpp"

namespace backstop {

bool StreamInspector::take_events(std::string& unread, std::string& out) {
  bool active = false;
  std::size_t taken = 0;
  while (const auto event = framer_.next(std::string_view(unread).substr(taken))) {
    if (read(*event) != EventKind::ping) active = true;
    taken += event->size;
  }
  if (out.empty() && taken == unread.size()) {
    out.swap(unread);
  } else {
    out.append(unread, 0, taken);
    unread.erase(0, taken);
  }
  return active;
}

void StreamInspector::take_last_event(std::string& unread, std::string& out) {
  const SseEvent event = framer_.parse(unread);
  const JsonView data(event.data);
  // A vendor that fails mid-stream may send its error as bare JSON, outside any event.
  const bool bare_error = JsonView(unread)["error"].is_object();
  const bool complete = trim(event.data) == "[DONE]" || (data.is_object() && !data.raw().empty());
  if (bare_error) {
    read({.data = unread});
    if (error_) error_->raises = false;
  } else if (complete) {
    read(event);
    if (error_ && !saw_final_) error_->raises = false;  // an SDK may never see an event that is not closed
  }
  if (saw_final_ || is_foreign() || (is_whole() && (complete || trim(unread).empty())))
    out += std::exchange(unread, {});
}

bool StreamInspector::is_whole() const {
  return saw_final_ || (!error_ && state_.choices_begun.any() && state_.choices_begun == state_.choices_finished);
}

EventKind StreamInspector::read(const SseEvent& event) {
  if (event.name == "ping" || (event.data.empty() && event.name.empty())) return EventKind::ping;
  const EventKind kind = grammar_->read(event, state_);
  if (state_.error && !error_) {
    error_ = std::move(state_.error);
    failed_before_content_ = !has_content_;
  }
  state_.error.reset();
  has_content_ |= kind == EventKind::content || kind == EventKind::final || kind == EventKind::unknown;
  saw_final_ |= kind == EventKind::final;
  saw_unknown_ |= kind == EventKind::unknown;
  saw_known_ |= kind != EventKind::unknown && kind != EventKind::ping;
  return kind;
}

}  // namespace backstop
